//! Changing `CUDALINK_HOME`.

use crate::prelude::*;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

fn add_set(sandbox: &Sandbox, number: u32) -> PathBuf {
    let set = format!("home/sets/x86_64-windows/{number}");
    install_runtime(sandbox, &set);
    sandbox.write(&format!("{set}/cudalink-set.toml"), "format = 1\nnames = ['cudart']");
    sandbox.path(&set)
}

#[test]
fn a_command_waits_only_while_another_has_the_lock() {
    let sandbox = for_windows();
    let [first, second] = [1, 2].map(|number| add_set(&sandbox, number));
    sandbox.cudalink(&["install", "cudart"]).ok().logs("Fresh").never_says("Blocking");
    sandbox.cudalink(&["uninstall", "1"]).ok().never_says("Blocking");
    assert!(!first.exists());

    let lock = fs::File::open(sandbox.path("home/lock")).unwrap();
    lock.lock().unwrap();
    let mut command = sandbox.command(cli());
    let mut waiting = command.args(["uninstall", "2"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Blocking")));
    assert!(second.exists());

    drop(lock);
    assert!(waiting.wait().unwrap().success() && !second.exists());
}

#[test]
fn a_view_goes_with_its_set_and_with_no_other() {
    let sandbox = for_windows();
    let [_, newest] = [1, 2].map(|number| add_set(&sandbox, number));
    sandbox.cudalink(&["env", "cudart"]).ok();
    sandbox.cudalink(&["list"]).ok().prints("x86_64-windows/2 (CUDA 13.0").prints(text(&newest));
    let views = || sandbox.path("home/toolkits").read_dir().unwrap().count();

    sandbox.cudalink(&["uninstall", "1"]).ok();
    assert_eq!(views(), 1);
    sandbox.cudalink(&["uninstall", "2"]).ok();
    assert_eq!(views(), 0);
}
