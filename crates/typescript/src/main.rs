//! Prints the TypeScript declarations of the public types, so that JSON and JavaScript share one set.

use std::any::TypeId;
use std::collections::{BTreeMap, HashSet};

use ctxscope_budget::replay::Replay;
use ctxscope_budget::{
    FitReport, Observation, Obstacle, Policy, Scope, Slots, SummaryRequest, Thresholds, TrimItem,
    WindowOptions,
};
use ctxscope_cache::Diff;
use ctxscope_core::{BlockText, ConfigFile, ErrorCode, RequestCount};
use ctxscope_report::{CallDetail, Compared, FolderReport, Judged, Report, RunOrder, Search, TotalsReport};
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    seen: HashSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.seen.insert(TypeId::of::<T>()) {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), declaration);
            T::visit_dependencies(self);
        }
    }
}

fn main() {
    let config = Config::new().with_large_int("number");
    let mut declarations = Declarations { config, seen: HashSet::new(), by_name: BTreeMap::new() };
    declarations.visit::<Report>();
    declarations.visit::<TotalsReport>();
    declarations.visit::<FolderReport>();
    declarations.visit::<RunOrder>();
    declarations.visit::<Compared>();
    declarations.visit::<Search>();
    declarations.visit::<CallDetail>();
    declarations.visit::<BlockText>();
    declarations.visit::<RequestCount>();
    declarations.visit::<ErrorCode>();
    declarations.visit::<Diff>();
    declarations.visit::<Judged>();
    declarations.visit::<ConfigFile>();
    declarations.visit::<FitReport>();
    declarations.visit::<Observation>();
    declarations.visit::<Obstacle>();
    declarations.visit::<Replay>();
    declarations.visit::<Slots>();
    declarations.visit::<SummaryRequest>();
    declarations.visit::<Thresholds>();
    declarations.visit::<TrimItem>();
    declarations.visit::<WindowOptions>();
    declarations.visit::<Scope>();
    for declaration in declarations.by_name.values() {
        println!("{declaration}");
    }
    let names = Policy::presets().iter().filter_map(|preset| preset.name.as_ref());
    let quoted: Vec<String> = names.map(|name| format!("{name:?}")).collect();
    println!("export type PolicyName = {};", quoted.join(" | "));
}
