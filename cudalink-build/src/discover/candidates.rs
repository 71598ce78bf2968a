//! The installations in search order. Later steps run only if the search gets that far, so that
//! their variables do not cause reruns and a Python shim is not started for nothing.

use super::sources::{self, Step};
use super::{Installation, Source};
use crate::config::Needs;
use crate::error::Result;
use crate::host::{Host, files};
use crate::text::unknown_name;

use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug)]
pub struct Candidates<'h> {
    host: &'h Host,
    /// Each step with the kind wanted from it, if `CUDALINK_SOURCES` restricts that.
    pending: Vec<(&'static Step, Option<Source>)>,
    listed: Vec<Arc<Installation>>,
    identities: Vec<(Vec<PathBuf>, super::Layout)>,
    /// Why the search covers less than the usual places.
    pub restriction: Option<String>,
    /// Places that were passed over without being candidates.
    pub warnings: Vec<String>,
}

impl<'h> Candidates<'h> {
    pub fn new(host: &'h Host, needs: &Needs) -> Result<Self> {
        let (steps, mut restriction) = sources::steps(host);
        let pending = match host.setting_text("CUDALINK_SOURCES") {
            None => steps.iter().map(|step| (step, None)).collect(),
            Some(text) => {
                let other = restriction.map_or(String::new(), |why| why + " and ");
                restriction = Some(format!("{other}CUDALINK_SOURCES is `{text}`"));
                let kinds =
                    parse_sources(&text).map_err(|error| error.within("CUDALINK_SOURCES"))?;
                let of_kind = |kind| {
                    steps
                        .iter()
                        .filter(move |step| step.may_give(kind))
                        .map(move |step| (step, Some(kind)))
                };
                kinds.into_iter().flat_map(of_kind).collect()
            }
        };
        let mut candidates = Self {
            host,
            pending,
            listed: Vec::new(),
            identities: Vec::new(),
            restriction,
            warnings: Vec::new(),
        };
        for (package, roots) in &needs.inherited {
            candidates.push(sources::reopen(host, &format!("chosen by {package}"), roots));
        }
        Ok(candidates)
    }

    pub fn get(&mut self, index: usize) -> Result<Option<Arc<Installation>>> {
        while self.listed.len() <= index {
            if self.pending.is_empty() {
                return Ok(None);
            }
            let (step, kind) = self.pending.remove(0);
            for installation in (step.find)(self.host, &mut self.warnings)? {
                if kind.is_none_or(|kind| kind.includes(installation.source)) {
                    self.push(installation);
                }
            }
        }
        Ok(Some(self.listed[index].clone()))
    }

    pub fn all(&mut self) -> Result<&[Arc<Installation>]> {
        self.get(usize::MAX - 1)?;
        Ok(&self.listed)
    }

    fn push(&mut self, installation: Installation) {
        let identity = (
            installation.roots.iter().map(|root| files::real(root)).collect(),
            installation.layout,
        );
        if !self.identities.contains(&identity) {
            self.identities.push(identity);
            self.listed.push(Arc::new(installation));
        }
    }
}

fn parse_sources(text: &str) -> Result<Vec<Source>> {
    let parse = |word: &str| {
        let name = match word.to_lowercase().as_str() {
            "wheels" | "pip" => "wheel".to_owned(),
            "pixi" => "conda".to_owned(),
            other => other.to_owned(),
        };
        let known = Source::ALL.into_iter().find(|source| source.name() == name);
        known.ok_or_else(|| unknown_name("source", word, &Source::ALL.map(Source::name)))
    };
    text.split([',', ' ', ':', ';']).filter(|word| !word.is_empty()).map(parse).collect()
}
