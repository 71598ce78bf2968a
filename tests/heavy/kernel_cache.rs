//! What is compiled again, and what is not.

use crate::prelude::*;

#[test]
fn ccache_is_used_where_it_is_configured() {
    let sandbox = with_nvcc();
    let project = kernels(
        &sandbox.with("CXX", "ccache g++").with("CCACHE_DIR", sandbox.path("ccache")),
        SUM_KEYS,
        &SUM_FILES,
        PRINT_SUM,
    );
    for _ in 0..2 {
        clean(&project);
        project.run_bare().ok().prints("sum 11");
    }
    // Whether a hit is direct or preprocessed depends on how new the files are; these count both.
    let stats = project.command("ccache").arg("--print-stats").run().ok();
    stats.prints("local_storage_miss\t2").prints("local_storage_hit\t2");
}
