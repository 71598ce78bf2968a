//! The DLLs that a Windows process gains through forwarded exports.

use super::pe_imports::{self, Export};
use super::{GroupId, ObjectId, Outcome, Process, RequestId, RequestKind};
use crate::text::os_string;
use anyhow::Result;

impl Process<'_> {
    /// An imported function that is forwarded brings in the DLL that really has it.
    pub(super) fn import_dll(
        &mut self,
        requester: ObjectId,
        dll: &pe_imports::ImportedDll<'_>,
        group: GroupId,
    ) -> Result<()> {
        let request = self.request(requester, &os_string(dll.name), RequestKind::Needed, group)?;
        let Outcome::Found { index, .. } = self.requests[request].outcome else { return Ok(()) };
        dll.functions
            .iter()
            .try_for_each(|function| self.follow_forward(index, *function, group, 0))
    }

    fn follow_forward(
        &mut self,
        index: ObjectId,
        function: pe_imports::Function<'_>,
        group: GroupId,
        depth: usize,
    ) -> Result<()> {
        let object = self.objects[index].object.clone();
        let Some(Export::Forwarded(dll, function)) =
            object.pe().and_then(|pe| pe_imports::export(pe, function))
        else {
            return Ok(());
        };
        let name = super::binding::forwarded_dll(dll);
        let known = self
            .requests
            .iter()
            .position(|request| request.requester == index && request.name == name)
            .map(RequestId);
        let request =
            known.map_or_else(|| self.request(index, &name, RequestKind::Needed, group), Ok)?;
        match self.requests[request].outcome {
            Outcome::Found { index, .. } if depth < super::binding::MAX_FORWARDS => {
                self.follow_forward(index, function, group, depth + 1)
            }
            _ => Ok(()),
        }
    }
}
