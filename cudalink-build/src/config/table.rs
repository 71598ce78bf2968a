//! Typed access to TOML, with errors that name the file, line and key.

use super::tree::{self, Data, Node};
use crate::error::{Error, Result};
use crate::host::files;
use crate::text::unknown_name;
use std::path::{Path, PathBuf};
use toml_parser::decoder::ScalarKind;

#[derive(Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    document: &'a Document,
    node: &'a Node,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path).map_err(|cause| Error::io("read", path, cause))?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// Parses the file and hands its top-level table to `read`.
    pub fn with_root<T>(&self, read: impl FnOnce(Value<'_>) -> Result<T>) -> Result<T> {
        let root = tree::parse(&self.text).map_err(|(at, why)| {
            self.locate(at, Error::config(format!("it is not valid TOML: {why}")))
        })?;
        read(Value { document: self, node: &root })
    }

    fn locate(&self, at: usize, error: Error) -> Error {
        let before = self.text.get(..at).unwrap_or(&self.text);
        error.within(format_args!("{}:{}", self.path.display(), before.split('\n').count()))
    }
}

impl<'a> Value<'a> {
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|value| value.key() == key)
    }

    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn required(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.locate(Error::config(format!("`{key}` is missing"))))
    }

    pub fn key(self) -> &'a str {
        &self.node.key
    }

    pub fn is_table(self) -> bool {
        matches!(self.node.data, Data::Table(_))
    }

    pub fn is_list(self) -> bool {
        matches!(self.node.data, Data::List(_))
    }

    pub fn entries(self) -> Result<Vec<Self>> {
        let Data::Table(nodes) = &self.node.data else { return Err(self.expected("a table")) };
        Ok(self.with_each(nodes))
    }

    fn with_each(self, nodes: &'a [Node]) -> Vec<Self> {
        nodes.iter().map(|node| Self { node, ..self }).collect()
    }

    /// Refuses keys outside `known`.
    pub fn check_keys(self, known: &[&str]) -> Result<()> {
        match self.entries()?.into_iter().find(|entry| !known.contains(&entry.key())) {
            Some(entry) => Err(entry.locate(unknown_name("key", entry.key(), known))),
            None => Ok(()),
        }
    }

    /// A list's items. A single value counts as a list of one.
    pub fn items(self) -> Vec<Self> {
        if let Data::List(nodes) = &self.node.data { self.with_each(nodes) } else { vec![self] }
    }

    /// A string, or a number as it was written: `12.10` stays `12.10`.
    pub fn text(self) -> Result<&'a str> {
        match &self.node.data {
            Data::Scalar(ScalarKind::String | ScalarKind::Integer(_) | ScalarKind::Float, text) => {
                Ok(text)
            }
            _ => Err(self.expected("a string")),
        }
    }

    pub fn texts(self) -> Result<Vec<&'a str>> {
        self.items().into_iter().map(Self::text).collect()
    }

    /// Converts the text, placing any error at this value.
    pub fn parse<T>(self, convert: impl FnOnce(&'a str) -> Result<T>) -> Result<T> {
        convert(self.text()?).map_err(|error| self.locate(error))
    }

    pub fn flag(self) -> Result<bool> {
        match self.node.data {
            Data::Scalar(ScalarKind::Boolean(flag), _) => Ok(flag),
            _ => Err(self.expected("true or false")),
        }
    }

    /// The flag under `key`, which is off if absent.
    pub fn flag_at(self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Self::flag)
    }

    /// Refuses stored data that a later release wrote.
    pub fn check_format(self, supported: u32) -> Result<()> {
        let format = self.required("format")?;
        if format.text()?.parse().is_ok_and(|format: u32| format <= supported) {
            return Ok(());
        }
        let problem =
            format!("it has format {}, and this release reads up to {supported}", format.text()?);
        Err(format.locate(Error::config(problem).with_help("update cudalink")))
    }

    fn expected(self, what: &str) -> Error {
        let found = match &self.node.data {
            Data::Scalar(kind, _) => kind.description(),
            Data::List(_) => "array",
            Data::Table(_) => "table",
        };
        self.locate(Error::config(format!("`{}` must be {what}, not a TOML {found}", self.key())))
    }

    pub fn locate(self, error: Error) -> Error {
        self.document.locate(self.node.at, error)
    }
}
