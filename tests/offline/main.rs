//! The tests that download nothing. Where they need CUDA, they use stand-ins that `cc` compiles.
//!
//! They build and run ELF files, so they are for Linux. `portable` has those for every host.

#![cfg(target_os = "linux")]

mod advice;
mod archives;
mod audit_cuda;
mod audit_driver;
mod audit_gate;
mod audit_inputs;
mod audit_loads;
mod audit_owners;
mod audit_packages;
mod audit_policy;
mod audit_projects;
mod audit_python;
mod audit_refusals;
mod audit_rules;
mod audit_verdicts;
mod audit_wheelhouse;
mod bad_config;
mod bundle;
mod compatibility;
mod exec_linking;
mod exec_needs;
mod exec_process;
mod exec_rounds;
mod exec_scripts;
mod formats;
mod images;
mod init;
mod install;
mod layers;
mod loader_cases;
mod loader_graphs;
mod loader_oracle;
mod machine;
mod manual;
mod parsers;
mod python;
mod python_sites;
mod remembered_graph;
mod sets;
mod settings;
mod show;
mod snapshots;
mod store;
mod sysroot;
mod target;
mod transcript;
mod unused_sets;
mod width;

use cudalink_tests::prelude;
