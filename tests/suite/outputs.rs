//! Outputs never spoil an input or each other, and go to pipes and devices as well as to files.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::cli::{maskmul, samples};

/// Runs a bash script in `folder`, in which `m` is the command.
pub fn shell(folder: &Path, script: &str) -> Output {
    let mut bash = Command::new("bash");
    bash.current_dir(folder).env("MASKMUL", maskmul(folder, "").get_program());
    bash.arg("-c").arg(format!("set -eo pipefail; m() {{ \"$MASKMUL\" \"$@\"; }}; {script}")).output().unwrap()
}

/// The standard output of a script that must succeed in silence.
fn printed(folder: &Path, script: &str) -> String {
    let done = shell(folder, script);
    assert!(done.status.success() && done.stderr.is_empty(), "{script}: {done:?}");
    String::from_utf8(done.stdout).unwrap()
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

#[test]
fn an_output_that_would_spoil_a_file_is_refused_and_changes_nothing() {
    let folder = samples();
    let links = "ln -s friends.txt soft; ln friends.txt hard; ln -s friends.txt friends.mtx; ln -s . here
                 ln -s new.csv near; ln -s near far; ln -s loop loop";
    printed(folder.path(), links);
    let before = contents(folder.path());
    let cases = [
        ("triangles friends.txt --trace friends.txt", "would replace the input"),
        ("triangles friends.txt --trace soft", "would replace the input"),
        ("triangles soft -o here/friends.txt", "would replace the input"),
        ("triangles friends.txt -o hard", "would replace the input"),
        ("triangles - -o friends.txt < friends.txt", "would replace the input"),
        ("triangles /dev/stdin --trace friends.txt < friends.txt", "would replace the input"),
        ("info roads.mtx --spy roads.mtx", "would replace the input"),
        ("mxm wide.mtx wide.mtx --mask roads.mtx --trace roads.mtx", "would replace the input"),
        ("convert friends.txt friends.mtx", "would replace the input"),
        ("convert roads.mtx - >> roads.mtx", "would be added to the input"),
        ("triangles friends.txt -o x --trace x", "two outputs"),
        ("triangles friends.txt -o new.csv --trace far", "two outputs"),
        ("generate kron4 -o roads.mtx --trace here/roads.mtx", "two outputs"),
        ("info roads.mtx --spy - --trace /dev/stdout", "two outputs"),
        ("triangles friends.txt -o friends.txt/", "Not a directory"),
        ("triangles friends.txt -o results/", "results/: No such file"),
        ("triangles friends.txt -o here", "is a directory"),
        ("triangles friends.txt -o loop", "symbolic links"),
        ("triangles friends.txt -o /dev/fd/99", "/dev/fd/99: No such file"),
        ("triangles friends.txt -o /dev/full", "No space left"),
        ("convert roads.mtx /dev/full", "No space left"),
    ];
    for (arguments, cause) in cases {
        let done = shell(folder.path(), &format!("m {arguments}"));
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(1) && said.contains(cause), "{arguments}: {said}");
        assert!(contents(folder.path()) == before, "{arguments}");
    }
}

#[test]
fn a_matrix_may_replace_an_input_and_keeps_its_links_and_permissions() {
    let folder = samples();
    let script = "chmod 640 wide.mtx; ln -s wide.mtx link.mtx
                  m convert wide.mtx wide.mtx --type i32 > /dev/null
                  m convert - wide.mtx < wide.mtx > /dev/null
                  m mxm wide.mtx wide.mtx --mask wide.mtx --semiring plus_pair -o link.mtx > /dev/null
                  test -L link.mtx; tail -n +3 wide.mtx";
    assert_eq!(printed(folder.path(), script), "3 3 6\n1 2 1\n1 3 1\n2 1 1\n2 3 1\n3 1 1\n3 2 1\n");
    assert_eq!(folder.path().join("wide.mtx").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn pipes_devices_and_descriptors_are_written_to_directly() {
    let folder = samples();
    let table = "vertex,triangles\n1,1\n2,1\n3,1\n";
    let tables = [
        "m triangles wide.mtx -o -",
        "m triangles wide.mtx -o /dev/stdout --trace /dev/null",
        "m triangles wide.mtx -o /dev/stderr 2>&1 > /dev/null",
        "m triangles wide.mtx -o >(gzip > t.gz) > /dev/null; wait $!; gunzip < t.gz",
        "mkfifo fifo; cat fifo & m triangles wide.mtx -o fifo > /dev/null; wait; test -p fifo",
        "ln -s new.csv near; ln -s near far; m triangles wide.mtx -o far > /dev/null; test -L near; cat new.csv",
    ];
    for script in tables {
        assert_eq!(printed(folder.path(), script), table, "{script}");
    }
    for appending in ["/dev/stdout >> log", "log >> log", "/dev/fd/3 3>> log > /dev/null", "log 2>> log > /dev/null"] {
        let script = format!("echo old > log; m triangles wide.mtx -o {appending}; cat log");
        assert_eq!(printed(folder.path(), &script), format!("old\n{table}"), "{appending}");
    }
    let summary = printed(folder.path(), "m triangles wide.mtx -o /dev/null --trace /dev/null");
    assert!(summary.starts_with("vertices       3\nedges          3\ntriangles      1\n"), "{summary}");

    assert!(printed(folder.path(), "m info wide.mtx --spy -").trim_end().ends_with("</svg>"));
    let timeline = printed(folder.path(), "m triangles wide.mtx --trace - 2> summary; grep -q triangles summary");
    assert!(serde_json::from_str::<serde_json::Value>(&timeline).unwrap().is_array());
    assert!(!folder.path().join("-").exists());

    let described = printed(folder.path(), "m info roads.mtx");
    for script in ["m convert roads.mtx - | m info -", "ln -s /dev/stdout o.npz; m convert roads.mtx o.npz | m info -"]
    {
        assert_eq!(printed(folder.path(), script), described, "{script}");
    }
    for name in ["-", "o.npz"] {
        assert_eq!(printed(folder.path(), &format!("m generate kron10 -o {name} | head -c 1 | wc -c")), "1\n");
    }
}
