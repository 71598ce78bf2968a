//! Keeping the number of ways through a script small.

use super::super::process_settings::ProcessSettings;
use super::state::{Shell, UNKNOWN, Variable};
use super::syntax::Status;
use crate::helper::util::text::{push_unique, unique};
use itertools::Itertools;

/// The most ways that are followed at once. Each `if` may double them.
const MAX_WAYS: usize = 32;

/// Drops repeated ways. If too many remain, merges those that would start the same programs in the
/// same manner, and if need be the others too. What differs between merged ways becomes unknown.
pub fn limit_ways(ways: Vec<Shell>) -> Vec<Shell> {
    let mut distinct = unique(ways);
    if distinct.len() > MAX_WAYS {
        distinct = merge_where(distinct, starts_alike);
    }
    if distinct.len() > MAX_WAYS {
        distinct = merge_where(distinct, |_, _| true);
    }
    distinct
}

fn starts_alike(first: &Shell, second: &Shell) -> bool {
    (&first.history, first.path_variable(), &first.working_dir)
        == (&second.history, second.path_variable(), &second.working_dir)
        && ProcessSettings::from_shell(first) == ProcessSettings::from_shell(second)
}

fn merge_where(ways: Vec<Shell>, belong_together: fn(&Shell, &Shell) -> bool) -> Vec<Shell> {
    let mut merged: Vec<Shell> = Vec::new();
    for way in ways {
        match merged.iter_mut().find(|kept| kept.flow == way.flow && belong_together(kept, &way)) {
            Some(kept) => merge(kept, way),
            None => merged.push(way),
        }
    }
    merged
}

fn merge(kept: &mut Shell, other: Shell) {
    let names: Vec<_> =
        kept.variables.keys().chain(other.variables.keys()).unique().cloned().collect();
    for name in names {
        let (first, second) = (kept.variables.get(&name), other.variables.get(&name));
        if first != second {
            let variable = common_part(
                &first.cloned().unwrap_or_default(),
                &second.cloned().unwrap_or_default(),
            );
            kept.variables.insert(name, variable);
        }
    }

    if kept.working_dir != other.working_dir {
        kept.working_dir = format!("/{UNKNOWN}").into();
    }
    if kept.arguments != other.arguments {
        let common =
            kept.arguments.iter().zip(&other.arguments).take_while(|(own, other)| own == other);
        kept.arguments.truncate(common.count());
        kept.arguments.push(UNKNOWN.into());
    }
    if kept.status != other.status {
        kept.status = Status::Unknown;
    }
    if kept.output != other.output {
        kept.output = UNKNOWN.into();
    }
    for line in other.search_lines {
        push_unique(&mut kept.search_lines, line);
    }
    kept.unknown_path_line = kept.unknown_path_line.take().or(other.unknown_path_line);
    kept.functions.extend(other.functions);

    let (history, other) = (&mut kept.history, other.history);
    history.programs.extend(other.programs);
    if let Some(workers) = other.workers {
        history.add_worker(workers);
    }
    history.configured_dirs =
        unique(history.configured_dirs.drain(..).chain(other.configured_dirs));
    history.ldconfig = history.ldconfig.take().or(other.ldconfig);
    history.problem = other.problem.and(history.problem.take());
}

/// Returns an unknown value. If the two are search paths, it still has the entries that both have.
fn common_part(first: &Variable, second: &Variable) -> Variable {
    let (first_value, second_value) = (first.values.concat(), second.values.concat());
    let is_shared = |entry: &&str| {
        first.is_exported == second.is_exported
            && entry.starts_with('/')
            && second_value.split(':').contains(entry)
    };
    let value: String =
        first_value.split(':').filter(is_shared).map(|entry| format!("{entry}:")).collect();

    Variable {
        values: [format!("{value}{UNKNOWN}")].into(),
        is_exported: first.is_exported || second.is_exported,
        is_setting: false,
    }
}
