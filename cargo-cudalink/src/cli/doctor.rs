use super::shared::Passed;
use crate::cargo::{CargoFlags, Verbosity};
use crate::doctor::Checkup;
use crate::report::{self, PlainFormat};
use crate::requirements::ProjectRequirements;
use anyhow::Result;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The exit status is 1 if the project, or the names given, ask for something that is not installed."
)]
pub struct Doctor {
    /// Libraries to look for. With none, what the project asks for
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    message_format: PlainFormat,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl Doctor {
    pub fn run(self, verbosity: &Verbosity) -> Result<Passed> {
        let cargo = self.cargo.with(verbosity);
        let mut wishes = if self.names.is_empty() {
            ProjectRequirements::all(&cargo)?
        } else {
            vec![ProjectRequirements::named_in_project(&cargo, &self.names)?]
        };
        let is_a_survey = wishes.is_empty();
        if is_a_survey {
            wishes.push(ProjectRequirements::of_any_runtime(&cargo)?);
        }
        let checkup = Checkup::of(&wishes)?;
        match self.message_format {
            PlainFormat::Human => report::print(&report::doctor::human(&checkup))?,
            PlainFormat::Json => report::print_json(&checkup)?,
        }
        let is_required = wishes[0].host.setting_flag("CUDALINK_REQUIRE")?;
        let mut choices = checkup.choices.iter().zip(&wishes);
        Ok(is_a_survey
            || choices.all(|(choice, wish)| {
                choice.chosen.is_some() || (wish.needs.optional && !is_required)
            }))
    }
}
