//! The parts of a toolkit that are not libraries.

use crate::catalog::Component;
use crate::util::error::Result;
use crate::util::text::unknown_name;

/// An entry of the key `tools`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Nvcc,
    /// A part such as `headers` or `libdevice`.
    Component(&'static Component),
}

impl Tool {
    /// Every tool, nvcc first.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Nvcc].into_iter().chain(Component::all().map(Self::Component))
    }

    /// The tool with this name, ignoring upper and lower case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|tool| tool.name().eq_ignore_ascii_case(name.trim()))
    }

    /// As [`Self::from_name`], with an error that suggests the nearest name.
    pub fn parse(name: &str) -> Result<Self> {
        Self::from_name(name).ok_or_else(|| {
            let known: Vec<&str> = Self::all().map(Self::name).collect();
            unknown_name("tool", name, &known)
        })
    }

    /// The name that users write.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvcc => "nvcc",
            Self::Component(component) => component.name,
        }
    }
}
