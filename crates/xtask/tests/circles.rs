//! No module of any crate depends on itself through others. Cargo sees to that for the crates themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{ItemMod, UseTree};

/// The names below a crate's root.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// The paths that a file names, outside its tests, and the modules that it declares.
#[derive(Default)]
struct Mentions {
    paths: Vec<Vec<String>>,
    children: Vec<String>,
    within_use: Vec<String>,
}

impl Visit<'_> for Mentions {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.content.is_none() && module.ident != "tests" {
            self.children.push(module.ident.to_string());
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_use_tree(&mut self, tree: &UseTree) {
        let name = match tree {
            UseTree::Path(path) => path.ident.to_string(),
            UseTree::Name(name) => name.ident.to_string(),
            UseTree::Rename(rename) => rename.ident.to_string(),
            UseTree::Glob(_) => "*".into(),
            UseTree::Group(_) => return visit::visit_use_tree(self, tree),
        };
        self.within_use.push(name);
        match tree {
            UseTree::Path(path) => self.visit_use_tree(&path.tree),
            _ => self.paths.push(self.within_use.clone()),
        }
        self.within_use.pop();
    }
}

fn read_modules(file: &Path, module: Module, into: &mut BTreeMap<Module, Mentions>) {
    let mut mentions = Mentions::default();
    let parsed = syn::parse_file(&std::fs::read_to_string(file).unwrap());
    mentions.visit_file(&parsed.unwrap_or_else(|error| panic!("{}: {error}", file.display())));
    let owns_its_folder = module.is_empty() || file.ends_with("mod.rs");
    let folder = if owns_its_folder { file.with_file_name("") } else { file.with_extension("") };
    for child in &mentions.children {
        let places = [folder.join(format!("{child}.rs")), folder.join(child).join("mod.rs")];
        let file = places.iter().find(|place| place.exists()).unwrap();
        read_modules(file, [&module[..], std::slice::from_ref(child)].concat(), into);
    }
    into.insert(module, mentions);
}

/// The module that a path leads to; `from` itself for another crate's.
fn resolve(from: &Module, path: &[String], modules: &BTreeMap<Module, Mentions>) -> Module {
    let mut module = from.clone();
    for name in path {
        match &**name {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if modules[&module].children.contains(name) => module.push(name.clone()),
            _ => break,
        }
    }
    module
}

fn graph_of(root: &Path) -> Graph {
    let mut modules = BTreeMap::new();
    read_modules(root, Module::new(), &mut modules);
    let used_by = |module: &Module| {
        let targets = modules[module].paths.iter().map(|path| resolve(module, path, &modules));
        targets.filter(|target| target != module).collect()
    };
    modules.keys().map(|module| (module.clone(), used_by(module))).collect()
}

/// Takes away modules that use no other, or that none uses, until only circles and the ways between them are left.
fn in_circles(mut graph: Graph) -> Vec<String> {
    loop {
        let before = graph.clone();
        graph.retain(|module, uses| {
            uses.iter().any(|used| before.contains_key(used))
                && before.values().any(|uses| uses.contains(module))
        });
        if graph.len() == before.len() {
            return graph.keys().map(|module| format!("crate::{}", module.join("::"))).collect();
        }
    }
}

fn crate_roots(folder: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            roots.extend(crate_roots(&path));
        } else if path.ends_with("lib.rs") || path.ends_with("main.rs") {
            roots.push(path);
        }
    }
    roots
}

#[test]
fn no_module_imports_in_a_circle() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let roots = ["crates", "web"].map(|folder| crate_roots(&project.join(folder))).concat();
    assert!(roots.len() > 10);
    let sources = roots.iter().filter(|root| root.components().any(|part| part.as_os_str() == "src"));
    let circles: Vec<_> = sources
        .map(|root| (root, in_circles(graph_of(root))))
        .filter(|(_, modules)| !modules.is_empty())
        .collect();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("circle");
    std::fs::create_dir_all(&folder).unwrap();
    let files = [
        ("lib.rs", "mod a; mod b; mod c; pub use a::A;"),
        ("a.rs", "use crate::{b::B, c};"),
        ("b.rs", "fn make() { super::a::new(); }"),
        ("c.rs", ""),
    ];
    for (name, text) in files {
        std::fs::write(folder.join(name), text).unwrap();
    }
    assert_eq!(in_circles(graph_of(&folder.join("lib.rs"))), ["crate::a", "crate::b"]);
}
