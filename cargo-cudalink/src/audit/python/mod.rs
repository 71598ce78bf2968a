//! Reads Python code without running it, and describes the interpreter.
//!
//! [`statements`] splits a file into statements. From those, [`imports`] finds the modules that the
//! file imports, and [`source`] the names and strings that it mentions. `packages` puts these
//! together for whole packages.
//!
//! [`interpreter`] lists the directories that Python adds to the search for an extension module's
//! libraries. On Windows these depend on the `__init__.py` files above the module.

pub mod imports;
mod init_files;
pub mod interpreter;
pub mod source;
pub mod statements;
