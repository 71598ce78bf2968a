//! The directives that link a plan.

use super::Directives;
use crate::error::Result;
use crate::host::{Host, files};
use crate::kernels::Compiled;
use crate::link::search_path::{entry_for, is_system_dir, plain_text};
use crate::link::{Package, Plan, Staged};

pub fn add(
    directives: &mut Directives,
    host: &Host,
    package: &Package,
    plan: &Plan,
    staged: &Staged,
) -> Result<()> {
    directives.add("rustc-link-search", format_args!("native={}", plain_text(&staged.link_dir)?));
    if let Some((name, _)) = &staged.marks {
        directives.add("rustc-link-lib", format_args!("static:+whole-archive={name}"));
    }
    plan.links
        .iter()
        .for_each(|link| directives.add("rustc-link-lib", format_args!("dylib={}", link.name)));

    // Cargo gives the lines above to the library target alone, where there is one, and puts them
    // before the dependencies. These reach every target, and come last, where GNU ld needs them.
    let mut arg = |text: &str| directives.add("rustc-link-arg", text);
    if host.target.is_windows() {
        staged.link_args.iter().for_each(|text| arg(text));
        return Ok(());
    }
    if plan.needs_gnu_ld {
        arg("-fuse-ld=bfd");
    }
    if let Some((_, object)) = staged.marks.as_ref().filter(|_| package.has_library) {
        arg(plain_text(object)?);
    }
    for link in &plan.links {
        let name = format!("-l{}", link.name);
        match link.keep {
            true => ["-Wl,--push-state,--no-as-needed", &name, "-Wl,--pop-state"]
                .into_iter()
                .for_each(&mut arg),
            false => arg(&name),
        }
    }
    // `-Wl,` splits at commas.
    let mut with_value = |option: &str, value: &str| match value.contains(',') {
        true => ["-Xlinker", option, "-Xlinker", value].into_iter().for_each(&mut arg),
        false => arg(&format!("-Wl,{option},{value}")),
    };
    plan.search_path.iter().for_each(|entry| with_value("-rpath", entry));
    // GNU ld insists on finding the libraries' own dependencies.
    let unlisted = plan
        .library_dirs
        .iter()
        .filter(|dir| !is_system_dir(dir))
        .filter_map(|dir| entry_for(dir).ok());
    unlisted
        .filter(|dir| !plan.search_path.contains(dir))
        .for_each(|dir| with_value("-rpath-link", &dir));
    if !plan.search_path.is_empty() {
        // DT_RPATH, unlike DT_RUNPATH, is inherited by libraries and outranks LD_LIBRARY_PATH.
        arg("-Wl,--disable-new-dtags");
    }
    Ok(())
}

pub fn add_kernels(directives: &mut Directives, host: &Host, compiled: &Compiled) -> Result<()> {
    compiled.warnings.iter().for_each(|warning| directives.warn(warning));
    let Some((name, archive)) = &compiled.archive else { return Ok(()) };
    directives
        .add("rustc-link-search", format_args!("native={}", plain_text(files::dir_of(archive))?));
    directives.add("rustc-link-lib", format_args!("static={name}"));
    directives.add("rustc-link-arg", plain_text(archive)?);
    if let Some(runtime) = &compiled.device_runtime {
        // Its own directory has the whole toolkit, which must stay off the link path.
        let private = files::dir_of(archive).join(&*files::name_of(runtime));
        files::link_or_copy(runtime, &private)?;
        directives.add("rustc-link-lib", "static=cudadevrt");
        directives.add("rustc-link-arg", plain_text(&private)?);
    }
    if !host.target.is_msvc() {
        let runtime = if host.target.triple.contains("apple") { "c++" } else { "stdc++" };
        directives.add("rustc-link-lib", format_args!("dylib={runtime}"));
        directives.add("rustc-link-arg", format_args!("-l{runtime}"));
    }
    Ok(())
}
