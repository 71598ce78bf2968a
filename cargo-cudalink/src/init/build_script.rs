//! Writing `build.rs`, or adding the call to the one that is there.

use super::Edits;
use crate::cargo::graph::dir_of;
use crate::error::Failure;
use crate::helper::host::files;
use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;
use proc_macro2::{Delimiter, TokenStream, TokenTree};

const CALL: &str = "cudalink_build::setup();";

pub fn add_call(package: &Package, edits: &mut Edits) -> Result<()> {
    let manifest: toml_edit::DocumentMut =
        files::read_text(package.manifest_path.as_ref())?.parse()?;
    let setting = manifest.get("package").and_then(|table| table.get("build"));
    ensure!(
        setting.and_then(|build| build.as_bool()) != Some(false),
        Failure::new(
            "the manifest has `build = false`, so nothing was changed",
            "remove that line"
        )
    );
    let path = dir_of(package).join(setting.and_then(|build| build.as_str()).unwrap_or("build.rs"));
    let (is_new, mut loses_default_reruns) = (!path.exists(), false);
    edits.text(&path, |source, log| {
        if source.trim().is_empty() {
            log.push("wrote the build script".to_owned());
            return Ok(format!("fn main() {{\n    {CALL}\n}}\n"));
        }
        let cannot = |why: &str| {
            Failure::new(
                format!("{why}"),
                format!("add `{CALL}` to its `main` yourself, and run this again"),
            )
        };
        let tokens: TokenStream =
            source.parse().ok().with_context(|| cannot("it is not valid Rust"))?;
        if mentions_helper(tokens.clone()) {
            return Ok(source.to_owned());
        }
        let at = start_of_main(tokens)
            .with_context(|| cannot("it does not have exactly one plain `fn main`"))?;
        loses_default_reruns = !source.contains("rerun-if-");
        log.push(format!("added `{CALL}` to `main`"));
        let (before, body) = source.split_at(at);
        let next_line = body
            .lines()
            .skip(1)
            .find(|line| !line.trim().is_empty())
            .filter(|line| line.starts_with([' ', '\t']));
        let indent = next_line.map_or("    ", |line| &line[..line.len() - line.trim_start().len()]);
        let gap = if body.starts_with('\n') {
            ""
        } else if body.starts_with('}') {
            "\n"
        } else {
            "\n   "
        };
        Ok(format!("{before}\n{indent}{CALL}{gap}{body}"))
    })?;
    let included = manifest.get("package").and_then(|table| table.get("include"));
    if is_new && included.is_some_and(|list| !list.to_string().contains("build.rs")) {
        edits
            .notes
            .push("add build.rs to `include`, or `cargo package` will leave it out".to_owned());
    }
    if loses_default_reruns {
        let note = "the build script used to run again on any change, and now does so only for CUDA; print `cargo::rerun-if-changed` for the files that it reads";
        edits.notes.push(note.to_owned());
    }
    Ok(())
}

fn mentions_helper(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => name == "cudalink_build",
        TokenTree::Group(group) => mentions_helper(group.stream()),
        _ => false,
    })
}

/// The offset just inside the braces of the only `main`. Tokens leave out comments and strings.
fn start_of_main(tokens: TokenStream) -> Option<usize> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_main = |at: &usize| matches!(&tokens[*at..], [TokenTree::Ident(keyword), TokenTree::Ident(name), ..] if keyword == "fn" && name == "main");
    let mut mains = (0..tokens.len()).filter(is_main);
    let (main, None) = (mains.next()?, mains.next()) else { return None };
    let body = tokens[main..].iter().find_map(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    })?;
    // An inner attribute must stay first.
    let has_attribute =
        body.stream().into_iter().take(2).map(|token| token.to_string()).eq(["#", "!"]);
    (!has_attribute).then(|| body.span_open().byte_range().end)
}
