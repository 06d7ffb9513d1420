//! No output option destroys a file.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;

use ctxscope_fixtures::conversations::Format::Chat;
use ctxscope_fixtures::{session, wire_log};

use crate::program::{Ended, Folder, PROGRAM, assert_matches};

/// Each command that writes a file, and that file.
const WRITERS: [(&str, &str); 5] = [
    ("report session.jsonl --html out.html", "out.html"),
    ("report session.jsonl --image out.svg", "out.svg"),
    ("fit request.json --budget 2k --out out.json", "out.json"),
    ("fit request.json --budget 2k --state state.json", "state.json"),
    ("export session.jsonl --out .", "calls.csv"),
];

fn folder() -> Folder {
    let folder = Folder::with_session();
    folder.write("other.jsonl", wire_log());
    folder.write("request.json", Chat.tool_loop("Read", 20));
    folder.write("ctxscope.json", r#"{"version": 1, "prices": {}}"#);
    folder
}

/// Of each file, hidden ones too.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[track_caller]
fn assert_refused_and_harmless(folder: &Folder, line: &str, reason: &str) {
    let before = contents(&folder.path(""));
    folder.run(line).assert_refused(reason);
    assert!(contents(&folder.path("")) == before, "{line} changed a file");
}

#[test]
fn an_input_is_never_overwritten_under_any_name() {
    let folder = folder();
    symlink("request.json", folder.path("link.json")).unwrap();
    fs::hard_link(folder.path("request.json"), folder.path("twin.json")).unwrap();
    for line in [
        "report session.jsonl --html session.jsonl",
        "report session.jsonl --image ./session/../session.jsonl",
        "fit request.json --out request.json",
        "fit request.json --out link.json",
        "fit link.json --out twin.json",
        "fit request.json --state request.json",
    ] {
        assert_refused_and_harmless(&folder, line, "would overwrite .*which this command reads");
    }
    let request = fs::File::open(folder.path("request.json")).unwrap();
    let redirected = folder.ctxscope("fit - --out request.json").stdin(request).output().unwrap();
    Ended::from(redirected).assert_refused("which this command reads");
}

#[test]
fn a_file_of_another_kind_is_never_overwritten() {
    let folder = folder();
    folder.write("index.html", "<!doctype html><title>Mine</title>");
    folder.write("logo.svg", "<svg xmlns='http://www.w3.org/2000/svg'></svg>");
    folder.write("blocks.csv", "name,height\n");
    folder.write("one-call.jsonl", wire_log().lines().next().unwrap());
    for (line, kind) in [
        ("report --html other.jsonl session.jsonl", "not a ctxscope report"),
        ("report session.jsonl --html index.html", "not a ctxscope report"),
        ("report session.jsonl --html new.html --image logo.svg", "not a ctxscope chart"),
        ("report session.jsonl --html session", "a folder"),
        ("fit request.json --state ctxscope.json", "not a window's state"),
        ("fit request.json --out ctxscope.json", "not a request"),
        ("fit request.json --out other.jsonl", "not a request"),
        ("fit request.json --out one-call.jsonl", "not a request"),
        ("export session.jsonl --out .", "not a ctxscope export"),
    ] {
        assert_refused_and_harmless(&folder, line, &format!("would overwrite .*which is {kind}"));
    }
}

#[test]
fn two_outputs_never_share_a_place() {
    for (line, reason) in [
        ("report session.jsonl --html a.svg --image ./a.svg", "the same file"),
        ("report session.jsonl --html - --image -", "the same file"),
        ("report session.jsonl --html - --json", "both go to standard output"),
        ("fit request.json --out a.json --state a.json", "the same file"),
        ("fit request.json --state -", "takes a file"),
    ] {
        assert_refused_and_harmless(&folder(), line, reason);
    }
}

#[test]
fn a_missing_folder_is_found_before_anything_is_written() {
    let line = "fit request.json --budget 2k --state state.json --out absent/out.json";
    assert_refused_and_harmless(&folder(), line, "absent/out.json cannot be written");
    assert_refused_and_harmless(&folder(), "report session.jsonl --html absent/", "takes the name of a file");
}

#[test]
fn an_earlier_output_or_an_empty_file_is_replaced_for_its_owner_only() {
    for (line, name) in WRITERS {
        let folder = folder();
        let mode = || fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
        folder.run(line).text();
        let first = folder.read(name);
        assert_eq!(mode(), 0o600, "{line}");
        for earlier in [&*first, ""] {
            folder.write(name, earlier);
            fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o644)).unwrap();
            folder.run(line).text();
            assert_eq!((&folder.read(name), mode()), (&first, 0o600), "{line}");
        }
    }
}

#[test]
fn a_link_stays_and_what_it_points_at_is_written() {
    for (line, name) in WRITERS {
        let folder = folder();
        symlink("session/target", folder.path(name)).unwrap();
        // The link dangles at first.
        for _ in 0..2 {
            folder.run(line).text();
            assert!(folder.path(name).is_symlink(), "{line}");
            assert_ne!(folder.read("session/target"), "", "{line}");
        }
    }
}

#[test]
fn a_fifo_is_written_through() {
    for (line, name) in WRITERS {
        let (plain, piped) = (folder(), folder());
        plain.run(line).text();
        assert!(piped.command("mkfifo").arg(name).status().unwrap().success());
        let fifo = piped.path(name);
        let reader = thread::spawn(move || fs::read_to_string(fifo).unwrap());
        piped.run(line).text();
        assert!(fs::metadata(piped.path(name)).unwrap().file_type().is_fifo(), "{line}");
        assert_eq!(reader.join().unwrap(), plain.read(name), "{line}");
    }
}

/// The devices are the test's own, so that a fault cannot replace one of the machine's.
#[cfg(target_os = "linux")]
#[test]
fn a_device_is_written_through() {
    let folder = folder();
    let make = |name, minor| {
        folder.command("mknod").args([name, "c", "1", minor]).output().unwrap().status.success()
    };
    if !(make("null", "3") && make("full", "7") && fs::write(folder.path("null"), "").is_ok()) {
        return writeln!(std::io::stderr(), "skipped a_device_is_written_through: no device can be made")
            .unwrap();
    }
    folder.run("report session.jsonl --html null").text();
    folder.run("report session.jsonl --html full").assert_refused("full cannot be written: No space left");
    for name in ["null", "full"] {
        assert!(fs::metadata(folder.path(name)).unwrap().file_type().is_char_device());
    }
}

#[test]
fn a_dash_is_standard_output_which_then_holds_nothing_else() {
    let folder = folder();
    folder.run("report session.jsonl --html out.html --image out.svg").text();
    for (option, file) in
        [("--html -", "out.html"), ("--html /dev/fd/1", "out.html"), ("--image -", "out.svg")]
    {
        assert_eq!(
            folder.run(&format!("report session.jsonl {option}")).text(),
            folder.read(file),
            "{option}"
        );
    }
    assert_matches(&folder.pipe(session(), "report - --html -").text(), "^<!doctype html>");
    assert!(!folder.path("-").exists());

    let request = folder.run("fit request.json --budget 2k --out -").text();
    assert_eq!(folder.run("fit request.json --budget 2k --out /dev/fd/1").text(), request);
}

/// A write past a file's first 512 bytes ends the program with a signal, or fails if the signal is ignored.
fn with_little_room(folder: &Folder, set_up: &str, line: &str) -> Ended {
    let script = format!("{set_up} ulimit -c 0; ulimit -f 1; exec \"$0\" {line}");
    folder.command("sh").args(["-c", &script, PROGRAM]).output().unwrap().into()
}

#[test]
fn on_a_full_disk_the_earlier_file_survives() {
    for (line, _) in WRITERS {
        let folder = folder();
        folder.run(line).text();
        let before = contents(&folder.path(""));
        with_little_room(&folder, "trap '' XFSZ;", line).assert_refused("cannot be written");
        assert!(contents(&folder.path("")) == before, "{line}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_while_writing_leaves_nothing() {
    for (line, _) in WRITERS {
        let folder = folder();
        let before = contents(&folder.path(""));
        assert_eq!(with_little_room(&folder, "", line).status, None, "{line} was not killed");
        assert!(contents(&folder.path("")) == before, "{line}");
    }
}
