//! Judges built files, without running them.
//!
//! [`inputs`] turns what the user named into [`Subject`]s. A subject is one file, the *artifact*,
//! with the [`Policy`] that applies to it. [`load`] turns a subject into a [`Case`]: the file as
//! its loader would start it, with every library that it is expected to open later. [`examine`]
//! applies the [`rules`] to one case. [`conclude`] combines the [`Finding`]s of all artifacts,
//! applies the user's [`Exception`]s, and makes the [`Report`].

mod absent_requirements;
pub mod advice;
mod alternatives;
mod case;
mod code;
mod container_runtime;
pub mod contents;
mod cuda_use;
mod deb;
mod deleted;
mod examine;
mod extension;
mod finding;
mod image_survey;
pub(crate) mod inputs;
mod installed_driver;
mod judge;
pub mod limits;
pub mod manylinux;
mod other_machine;
pub(crate) mod packages;
mod parts;
mod policy;
pub mod policy_text;
mod possible_starts;
pub(crate) mod python;
mod report;
pub mod rules;
mod run_time;
pub mod run_time_files;
mod spare_parts;
mod subject;
mod target_limits;
mod toolkit;
mod unjudged;
pub mod vendor;
pub(crate) mod wheel;

pub use alternatives::Choice;
pub use case::Case;
pub use code::Code;
pub use contents::stub::is_stub;
pub use deb::DebRequirements;
pub use deleted::DeletedLibrary;
pub use examine::examine;
pub use extension::ExtensionKind;
pub use finding::{Finding, Level};
pub use image_survey::{BakedDriver, ImageSurvey, SizedFile, StartProblem, UnjudgedUser, Waste};
pub use installed_driver::is_on_this_machine;
pub use judge::{Unexamined, conclude, first_load_error, judge, load_errors};
pub use policy::{Exception, Policy};
pub use possible_starts::{FileChange, PossibleStarts, ScriptLine};
pub use report::{Artifact, Report};
pub use run_time::{load, load_without_preloads};
pub use subject::Subject;
pub use unjudged::{Unjudged, WhyUnjudged};
pub use wheel::{UnpackedWheel, WheelTags};
