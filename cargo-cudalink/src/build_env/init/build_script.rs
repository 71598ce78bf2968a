//! Adds a call to `cudalink_build::setup()` to a package's `build.rs`, and creates the file if
//! needed.

use crate::helper::util::files;
use crate::helper::util::text::push_unique;
use crate::project::cargo::{HELPER, package_dir};
use crate::project::rust_source;
use crate::util::edits::{Edits, Log, push_like_last};
use crate::util::error::Failure;
use anyhow::{Result, bail};
use cargo_metadata::{DependencyKind, Package};
use syn::{AttrStyle, Item, ItemFn};
use toml_edit::DocumentMut;

const USUAL_INDENT: &str = "    ";

/// How a package's build script refers to the helper.
#[derive(Debug)]
struct HelperInScript {
    /// The crate's name in the script, which is `cudalink_build` unless the manifest renames it.
    name: String,
    /// The `#[cfg(...)]` that each use needs if the dependency is optional, or else nothing.
    attribute: String,
}

impl HelperInScript {
    /// Reads the package's build dependency on the helper. If there is none yet, `init` adds
    /// one that `new_features` turn on.
    fn new(package: &Package, new_features: &[String]) -> Self {
        let dependency = package.dependencies.iter().find(|dependency| {
            dependency.name == HELPER && dependency.kind == DependencyKind::Build
        });
        let key = dependency.and_then(|dependency| dependency.rename.as_deref()).unwrap_or(HELPER);

        let mut features = Vec::new();
        if dependency.is_none() {
            features.extend(new_features);
        } else if dependency.is_some_and(|dependency| dependency.optional) {
            for (feature, entries) in &package.features {
                if entries.iter().any(|entry| enables_dependency(entry, key)) {
                    features.push(feature);
                }
            }
        }

        let conditions: Vec<String> =
            features.iter().map(|feature| format!("feature = {feature:?}")).collect();
        let attribute = match conditions.as_slice() {
            [] => String::new(),
            [only] => format!("#[cfg({only})]"),
            several => format!("#[cfg(any({}))]", several.join(", ")),
        };
        Self { name: key.replace('-', "_"), attribute }
    }

    fn setup_call(&self) -> String {
        format!("{}::setup();", self.name)
    }

    fn watch_call(&self) -> String {
        format!("let _watch = {}::watch_package();", self.name)
    }

    /// Returns the lines for some statements, each after the attribute if there is one.
    fn lines<'s>(&'s self, statements: &[&'s str]) -> Vec<&'s str> {
        let lines = statements.iter().flat_map(|statement| [self.attribute.as_str(), statement]);
        lines.filter(|line| !line.is_empty()).collect()
    }
}

/// Whether an entry in a feature's list, such as `dep:KEY` or `KEY/FEATURE`, turns on the optional
/// dependency `key`.
fn enables_dependency(entry: &str, key: &str) -> bool {
    entry.strip_prefix("dep:") == Some(key)
        || entry.split_once('/').is_some_and(|(dependency, _)| dependency == key)
}

/// Plans to make a package's build script call the helper, and to create the script if necessary.
/// `features` are those that turn the helper on, if `init` adds it.
pub fn add_call(package: &Package, features: &[String], edits: &mut Edits) -> Result<()> {
    let manifest: DocumentMut = files::read_text(package.manifest_path.as_ref())?.parse()?;
    let build = package_key(&manifest, "build");
    if build.and_then(toml_edit::Item::as_bool) == Some(false) {
        let problem = "the manifest has `build = false`, so nothing was changed";
        bail!(Failure::new(problem, "remove that line"));
    }

    let script_name = build.and_then(toml_edit::Item::as_str).unwrap_or("build.rs");
    let path = package_dir(package).join(script_name);
    if !path.exists()
        && let Some(included) = package_key(&manifest, "include")
        && !included.to_string().contains("build.rs")
    {
        include_in_package(package, edits)?;
    }

    let helper = HelperInScript::new(package, features);
    edits.text(&path, |source, log| with_call(source, &helper, log))
}

/// Plans to add `build.rs` to the package's `include`, without which `cargo package` would leave it
/// out. A list that the workspace provides gets a note instead.
fn include_in_package(package: &Package, edits: &mut Edits) -> Result<()> {
    let mut is_own_list = false;
    edits.toml(package.manifest_path.as_ref(), |manifest, log| {
        if let Some(list) = manifest["package"]["include"].as_array_mut() {
            push_like_last(list, "/build.rs".into());
            log.push("added /build.rs to `include`".to_owned());
            is_own_list = true;
        }
        Ok(())
    })?;

    if !is_own_list {
        let note =
            "add build.rs to the workspace's `include`, or `cargo package` will leave it out";
        push_unique(&mut edits.notes, note.to_owned());
    }
    Ok(())
}

/// Returns the value of a key in the manifest's `[package]` table.
fn package_key<'a>(manifest: &'a DocumentMut, key: &str) -> Option<&'a toml_edit::Item> {
    manifest.get("package")?.get(key)
}

/// Returns a build script's source with the call added, unless the script uses the helper already.
fn with_call(source: &str, helper: &HelperInScript, log: &mut Log) -> Result<String> {
    let (call, watch) = (helper.setup_call(), helper.watch_call());
    if source.trim().is_empty() {
        log.push("wrote the build script".to_owned());
        return Ok(with_statements("fn main() {}\n", &helper.lines(&[&call]))?);
    }
    if rust_source::identifiers(source).contains(&helper.name) {
        return Ok(source.to_owned());
    }

    log.push(format!("added `{call}` to `main`"));
    if rust_source::strings(source).iter().any(|text| text.contains("rerun-if-")) {
        return Ok(with_statements(source, &helper.lines(&[&call]))?);
    }

    // Cargo reruns a script that prints no `rerun-if-` whenever the package changes. `setup()`
    // prints such lines, which would turn that off, so `watch_package()` restores it. See
    // <https://doc.rust-lang.org/cargo/reference/build-scripts.html#change-detection>.
    log.push(format!("added `{watch}`, so that it still runs again when its inputs change"));
    Ok(with_statements(source, &helper.lines(&[&watch, &call]))?)
}

/// Returns `source` with `statements` at the start of `main`, indented like the rest of its body.
fn with_statements(source: &str, statements: &[&str]) -> Result<String, Failure> {
    let (before, body) = source.split_at(start_of_main_body(source)?);
    let indent = indent_of_body(body).unwrap_or(USUAL_INDENT);
    let lines = statements.join(&format!("\n{indent}"));

    let line_break = match body.chars().next() {
        Some('\n') => "",
        Some('}') => "\n",
        // The body starts on the brace's line, as in `{ a(); }`. These three spaces and the space
        // after the brace make up its indent.
        _ => "\n   ",
    };
    Ok(format!("{before}\n{indent}{lines}{line_break}{body}"))
}

/// Returns the indent of the first line with text after the opening brace's line, if it has one.
fn indent_of_body(body: &str) -> Option<&str> {
    let line = body.lines().skip(1).find(|line| !line.trim().is_empty())?;
    let indent = &line[..line.len() - line.trim_start().len()];
    (!indent.is_empty()).then_some(indent)
}

/// Returns the byte offset just after the opening brace of `main`. Fails unless the script has
/// exactly one `main`, and that function has no inner attribute.
fn start_of_main_body(source: &str) -> Result<usize, Failure> {
    let Ok(file) = syn::parse_file(source) else { return Err(cannot_edit("it is not valid Rust")) };

    let mut mains = Vec::new();
    for item in &file.items {
        if let Item::Fn(function) = item
            && function.sig.ident == "main"
        {
            mains.push(function);
        }
    }

    match mains.as_slice() {
        [main] if !has_inner_attribute(main) => {
            // syn's offsets leave out a `#!` line, so add that line's length.
            let shebang_len = file.shebang.as_ref().map_or(0, String::len);
            Ok(shebang_len + main.block.brace_token.span.open().byte_range().end)
        }
        _ => Err(cannot_edit("it does not have exactly one plain `fn main`")),
    }
}

/// Whether a function's body starts with an attribute such as `#![allow(...)]`, which no statement
/// may precede.
fn has_inner_attribute(function: &ItemFn) -> bool {
    function.attrs.iter().any(|attribute| matches!(attribute.style, AttrStyle::Inner(_)))
}

fn cannot_edit(why: &str) -> Failure {
    Failure::new(why, "add `cudalink_build::setup();` to its `main` yourself, and run this again")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str = "cudalink_build::setup();";

    #[test]
    fn the_call_comes_first_in_main() {
        for (source, edited) in [
            ("fn main() {}", "fn main() {\n    @\n}"),
            ("fn main() { a(); }", "fn main() {\n    @\n    a(); }"),
            (
                "// é fn main() {\nfn main() {\n\ta();\n}",
                "// é fn main() {\nfn main() {\n\t@\n\ta();\n}",
            ),
            ("#!/bin/run\nfn main() {}", "#!/bin/run\nfn main() {\n    @\n}"),
        ] {
            assert_eq!(with_statements(source, &[CALL]).unwrap(), edited.replace('@', CALL));
        }
    }

    #[test]
    fn a_script_without_one_plain_main_is_refused() {
        let two_mains = "#[cfg(unix)] fn main() {} #[cfg(windows)] fn main() {}";
        for source in
            ["fn main() {", "include!(\"a.rs\");", two_mains, "fn main() { #![allow(a)] }"]
        {
            assert!(with_statements(source, &[CALL]).is_err(), "{source}");
        }
    }
}
