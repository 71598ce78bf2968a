//! The private directory in `OUT_DIR` that the linker is pointed at.
//!
//! `cargo run` puts that directory on `LD_LIBRARY_PATH`. It therefore holds only linker scripts
//! named `libfoo.a`, which `-lfoo` finds and no `dlopen` does. Stubs stay in a sibling directory.

use super::search_path::plain_text;
use super::{
    Compiler, Input, Link, Package, Plan, driver_functions, lazy_driver, marks, stub, windows,
};
use crate::discover::{DriverSource, Selection};
use crate::error::Result;
use crate::host::{Host, files};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Staged {
    pub link_dir: PathBuf,
    /// The name of the archive with the marks, and the object in it.
    pub marks: Option<(String, PathBuf)>,
    /// All that a Windows linker is told.
    pub link_args: Vec<String>,
}

pub fn stage(
    host: &Host,
    package: &Package,
    plan: &Plan,
    selection: &Selection,
    dir: &Path,
) -> Result<Staged> {
    let (link_dir, private) = (dir.join("link"), dir.join("private"));
    files::recreate_dir(&link_dir)?;
    files::recreate_dir(&private)?;
    let compiler = Compiler::new(&host.target, &private);
    if host.target.is_windows() {
        let link_args = windows::stage(host, &compiler, plan, selection, &link_dir, &private)?;
        return Ok(Staged { link_dir, marks: None, link_args });
    }
    for link in &plan.links {
        let (inputs, system) = inputs(&compiler, link, plan.pinned, &private)?;
        write_script(&link_dir, &link.name, &inputs, system)?;
        if let Input::Archives(archives) = &link.input {
            // For code that links them by their own names.
            for archive in archives {
                let _ = files::symlink(archive, &link_dir.join(&*files::name_of(archive)));
            }
        }
    }
    let Some(source) = marks::source(plan)? else {
        return Ok(Staged { link_dir, marks: None, link_args: Vec::new() });
    };
    let name = format!("cudalink_marks_{}", package.name.replace('-', "_"));
    let object = compiler.object(&private.join("marks.s"), &source)?;
    let mut objects = vec![object.clone()];
    if plan.links.iter().any(|link| matches!(link.input, Input::LazyDriver(..))) {
        // Doctests may find a toolkit's stub first, which is dropped if nothing is left to take from it.
        objects.extend(lazy_driver::OBJECTS.iter().map(|name| private.join(name)));
    }
    compiler.archive(&link_dir.join(format!("lib{name}.a")), &objects)?;
    Ok(Staged { link_dir, marks: Some((name, object)), link_args: Vec::new() })
}

pub(super) fn write_script(
    link_dir: &Path,
    name: &str,
    inputs: &[PathBuf],
    system: &str,
) -> Result<()> {
    let quote = |path: &PathBuf| plain_text(path).map(|text| format!("\"{text}\" "));
    let inputs: String = inputs.iter().map(quote).collect::<Result<_>>()?;
    let command = if system.is_empty() { "INPUT" } else { "GROUP" };
    files::write(&link_dir.join(format!("lib{name}.a")), format!("{command}({inputs}{system})\n"))
}

/// The files behind one `-l`, and the system libraries that those need.
fn inputs(
    compiler: &Compiler,
    link: &Link,
    pinned: bool,
    private: &Path,
) -> Result<(Vec<PathBuf>, &'static str)> {
    let stub = private.join(format!("{}.stub", link.name));
    Ok(match &link.input {
        Input::Shared(library) if pinned => {
            stub::pinned(compiler, &stub, library)?;
            (vec![stub], "")
        }
        Input::Shared(file)
        | Input::Driver(_, DriverSource::Stub(file) | DriverSource::Installed(file)) => {
            (vec![file.clone()], "")
        }
        Input::Driver(spec, source) => {
            stub::of_functions(
                compiler,
                &stub,
                &format!("lib{}.so.1", spec.name),
                &driver_functions::of(spec, source)?,
            )?;
            (vec![stub], "")
        }
        Input::LazyDriver(spec, source) => (
            vec![lazy_driver::archive(compiler, private, &driver_functions::of(spec, source)?)?],
            "-ldl -lc",
        ),
        Input::Archives(archives) => {
            (archives.clone(), "-lstdc++ -lgcc_s -ldl -lrt -lpthread -lm -lc")
        }
    })
}
