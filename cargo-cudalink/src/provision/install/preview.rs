//! `install --dry-run`: finds out what a plan would download, and changes nothing.

use super::plan::InstallPlan;
use super::provider::{Provider, first_available, set_with_offers, with_locked_hashes};
use super::query::PackageQuery;
use super::stored_set::StoredSet;
use crate::helper::store::lock::LockedSet;
use crate::provision::tools::{self, Offer, PackageList, ToolJob};
use anyhow::{Result, bail};
use std::path::PathBuf;

/// What carrying out a plan would do.
#[derive(Debug)]
pub enum Preview {
    /// Nothing would be downloaded, because this set has all that is needed.
    Reuse(PathBuf),
    /// These packages would be downloaded, unless the tool has them in its cache.
    Fetch(Vec<Offer>),
    /// The newest packages that meet these requirements would be downloaded. An old pip could tell
    /// which those are only by downloading them.
    FetchNewest(Vec<String>),
}

impl Provider<'_> {
    /// Says what [`Provider::carry_out`] would do with a plan.
    pub fn preview(&self, plan: &InstallPlan) -> Result<Preview> {
        match plan {
            InstallPlan::Reuse(dir) => Ok(Preview::Reuse(dir.clone())),
            InstallPlan::FetchLocked(entry) => self.preview_locked(entry),
            InstallPlan::Resolve { queries, reusable } => {
                first_available(queries, |query| self.preview_query(query, reusable))
            }
            InstallPlan::Refuse(refusal) => bail!(refusal.to_failure()),
        }
    }

    /// Lists an entry's packages. The index is asked only for their sizes.
    fn preview_locked(&self, entry: &LockedSet) -> Result<Preview> {
        let mut sized = Vec::new();
        if !self.tools.is_offline {
            let tool = tools::find(self.tools, entry.source, ToolJob::Resolve)?;
            sized = tool.preview(PackageList::Exactly(&entry.packages))?.unwrap_or_default();
        }

        let mut offers = Vec::new();
        for package in &entry.packages {
            let on_index = sized.iter().find(|offer| offer.package.name == package.name);
            let bytes = on_index.and_then(|offer| offer.bytes);
            offers.push(Offer { package: package.clone(), bytes });
        }
        Ok(Preview::Fetch(offers))
    }

    fn preview_query(&self, query: &PackageQuery, reusable: &[StoredSet]) -> Result<Preview> {
        let tool = tools::find(self.tools, query.source, ToolJob::Resolve)?;
        let Some(offers) = tool.preview(PackageList::Query(query))? else {
            return Ok(Preview::FetchNewest(tools::describe(self.tools.host, query)?));
        };

        let offers = with_locked_hashes(offers, query);
        Ok(match set_with_offers(reusable, &offers) {
            Some(set) => Preview::Reuse(set.dir.clone()),
            None => Preview::Fetch(offers),
        })
    }
}
