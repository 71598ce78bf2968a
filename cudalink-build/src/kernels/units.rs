//! The sources, each with the wrappers that it gets.

use super::signature::{Function, functions};
use super::tokens::{is_word, tokens};
use super::types::Type;
use crate::config::{Context, Kernels, Output};
use crate::error::{Error, Result};
use crate::host::{Host, files};
use crate::text::{join, printable, push_unique, unknown_name};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Unit {
    /// As the user wrote it: relative to the package, or absolute.
    pub source: PathBuf,
    pub wrappers: Vec<Wrapper>,
}

#[derive(Debug)]
pub struct Wrapper {
    /// `axpy_f32`
    pub name: String,
    /// `axpy`
    pub function: String,
    /// The C function that Rust calls.
    pub symbol: String,
    /// `axpy<float>`, with its namespaces.
    pub callee: String,
    /// `None` for a kernel.
    pub returns: Option<Type>,
    pub parameters: Vec<(Option<String>, Type)>,
    pub line: usize,
}

impl Wrapper {
    /// Those of its parameters.
    pub fn types(&self) -> Vec<Type> {
        self.parameters.iter().map(|(_, kind)| *kind).collect()
    }
}

/// Keeps the wrappers of two packages in one program apart.
pub fn symbol_prefix(host: &Host) -> String {
    let text = |name| host.unwatched_var(name).unwrap_or_default().to_string_lossy();
    format!("cudalink_{}_{}", text("CARGO_PKG_NAME"), text("CARGO_PKG_VERSION"))
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub fn read(host: &Host, kernels: &Kernels, context: Context) -> Result<Vec<Unit>> {
    let mut instances = Vec::new();
    kernels.instances.iter().try_for_each(|text| {
        Instance::parse(text).map(|instance| push_unique(&mut instances, instance))
    })?;
    if kernels.output != Output::Archive && !instances.is_empty() {
        return Err(Error::config(
            "`instantiate` makes wrappers, which PTX and fatbins do not have",
        )
        .with_help("write an `extern \"C\"` kernel for each instance"));
    }
    let (mut units, mut templates) = (Vec::<Unit>::new(), Vec::new());
    for source in sources(host, kernels)? {
        let path = host.project_dir.join(&source);
        host.watch(&path);
        let text = files::read_text(&path)
            .map_err(|cause| Error::io("read the kernel source", &source, cause))?;
        let at = |line: usize| format!("{}:{line}", source.display());
        let marked = if kernels.output == Output::Archive {
            functions(&text, context == Context::Cuda)
        } else {
            Ok(Vec::new())
        };
        let mut unit = Unit { source: source.clone(), wrappers: Vec::new() };
        for function in marked.map_err(|(line, why)| Error::config(why).within(at(line)))? {
            let own: Vec<&[Vec<&str>]> = match function.template {
                None => vec![&[]],
                Some(_) => instances
                    .iter()
                    .filter(|instance| instance.is_of(&function))
                    .map(|instance| &instance.arguments[..])
                    .collect(),
            };
            if function.template.is_some() {
                push_unique(&mut templates, function.name.to_owned());
                push_unique(&mut templates, qualified(&function));
            }
            for arguments in own {
                let wrapper = wrapper(host, &function, arguments)
                    .map_err(|(line, error)| error.within(at(line)))?;
                if let Some((other, twin)) = units
                    .iter()
                    .chain([&unit])
                    .find_map(|u| Some((u, u.wrappers.iter().find(|w| w.name == wrapper.name)?)))
                {
                    // One file may have a variant for each branch of an `#if`, or else does not compile.
                    if other.source == source
                        && (&twin.callee, twin.types()) == (&wrapper.callee, wrapper.types())
                    {
                        continue;
                    }
                    let first = format!("{}:{}", other.source.display(), twin.line);
                    return Err(defined_twice(&wrapper.name, &first, &at(wrapper.line)).with_help(
                        "rename one: each marked function gets a Rust function of its name",
                    ));
                }
                unit.wrappers.push(wrapper);
            }
        }
        units.push(unit);
    }
    match instances.iter().find(|instance| !templates.contains(&instance.name)) {
        Some(stray) if templates.is_empty() => Err(Error::config(format!(
            "`instantiate` names `{}`, but no source has a marked template",
            stray.name
        ))),
        Some(stray) => Err(unknown_name(
            "template in `instantiate`:",
            &stray.name,
            &templates.iter().map(String::as_str).collect::<Vec<_>>(),
        )),
        None => Ok(units),
    }
}

pub fn defined_twice(name: &str, first: &str, second: &str) -> Error {
    Error::config(format!("`{name}` is defined in both {first} and {second}"))
}

fn sources(host: &Host, kernels: &Kernels) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for pattern in &kernels.sources {
        let name = files::name_of(pattern);
        let Some((start, end)) = name.split_once('*') else {
            push_unique(
                &mut sources,
                pattern
                    .components()
                    .filter(|part| *part != std::path::Component::CurDir)
                    .collect::<PathBuf>(),
            );
            continue;
        };
        let dir = pattern.parent().unwrap_or(Path::new(""));
        // The package's own directory holds `target`, which changes with every build.
        if host.project_dir.join(dir) != host.project_dir {
            host.watch(&host.project_dir.join(dir));
        }
        let names = host.list(&host.project_dir.join(dir));
        let mut matches: Vec<_> = names
            .iter()
            .filter(|name| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
            .collect();
        matches.sort();
        if matches.is_empty() {
            return Err(Error::config(format!("no kernel source matches {}", pattern.display()))
                .with_help(
                    "a pattern has one `*`, in the file's name; give each directory its own",
                ));
        }
        matches.into_iter().for_each(|name| push_unique(&mut sources, dir.join(name)));
    }
    if sources.is_empty() {
        Err(Error::config("the kernels have no `sources`"))
    } else {
        Ok(sources)
    }
}

#[derive(Debug, PartialEq)]
struct Instance<'a> {
    name: String,
    arguments: Vec<Vec<&'a str>>,
}

impl<'a> Instance<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let words: Vec<&str> = tokens(text, false).iter().map(|token| token.text).collect();
        let is_plain = |words: &[&str]| {
            !words.is_empty()
                && words
                    .iter()
                    .all(|word| word.starts_with(is_word) || matches!(*word, ":" | "," | "-"))
        };
        match words.iter().position(|word| *word == "<").map(|open| words.split_at(open)) {
            Some((name, [_, list @ .., ">"])) if is_plain(name) && is_plain(list) => Ok(Self {
                name: name.concat(),
                arguments: list.split(|word| *word == ",").map(<[_]>::to_vec).collect(),
            }),
            _ => Err(Error::config(format!("cannot read `{}` in `instantiate`", printable(text)))
                .with_help("write it like \"axpy<float>\"")),
        }
    }

    fn is_of(&self, function: &Function<'_>) -> bool {
        self.name == function.name || self.name == qualified(function)
    }
}

fn qualified(function: &Function<'_>) -> String {
    join(function.scope.iter().chain([&function.name]), "::")
}

fn wrapper(
    host: &Host,
    function: &Function<'_>,
    arguments: &[Vec<&str>],
) -> std::result::Result<Wrapper, (usize, Error)> {
    let template = function.template.as_deref().unwrap_or_default();
    if template.len() != arguments.len() {
        let problem = format!(
            "`{}` takes {} template arguments, and `instantiate` gives {}",
            function.name,
            template.len(),
            arguments.len()
        );
        return Err((function.line, Error::config(problem)));
    }
    let resolve = |words: &[&str], line, may_be_void: bool| {
        let argument = |word: &&str| {
            template.iter().position(|name| name == word).map(|at| &arguments[at][..])
        };
        let substituted: Vec<&str> = words
            .iter()
            .flat_map(|word| argument(word).unwrap_or(std::slice::from_ref(word)))
            .copied()
            .collect();
        Type::parse(&substituted).filter(|resolved| may_be_void || !resolved.is_void()).ok_or_else(
            || {
                let problem = format!(
                    "`{}` cannot pass `{}` between Rust and C++",
                    function.name,
                    substituted.join(" ").replace(" : : ", "::")
                );
                (
                    line,
                    Error::config(problem)
                        .with_help("use a scalar, such as `int` or `float`, or a pointer to one"),
                )
            },
        )
    };
    let suffix = |argument: &Vec<&str>| {
        let scalar = Type::parse(argument)
            .and_then(|parsed| parsed.scalar)
            .and_then(|scalar| scalar.rust.rsplit(':').next());
        format!(
            "_{}",
            scalar.map_or_else(
                || argument.concat().replace('-', "neg").replace("::", "_").to_lowercase(),
                str::to_owned
            )
        )
    };
    let name = function.name.to_owned() + &arguments.iter().map(suffix).collect::<String>();
    let listed =
        join(arguments.iter().map(|argument| argument.join(" ").replace(" : : ", "::")), ", ");
    let parameter = |p: &super::signature::Parameter<'_>| {
        Ok((p.name.map(str::to_owned), resolve(&p.words, p.line, false)?))
    };
    Ok(Wrapper {
        symbol: format!("{}_{name}", symbol_prefix(host)),
        name,
        function: function.name.to_owned(),
        callee: format!(
            "::{}{}",
            qualified(function),
            if arguments.is_empty() { String::new() } else { format!("<{listed}>") }
        ),
        returns: (!function.is_kernel)
            .then(|| resolve(&function.returns, function.line, true))
            .transpose()?,
        parameters: function
            .parameters
            .iter()
            .map(parameter)
            .collect::<std::result::Result<_, _>>()?,
        line: function.line,
    })
}
