//! Loading many rules with five targets each.

use anyhow::Result;
use serde_json::json;
use shiwake_benches::{Events, Rules, Workload};

use super::Stage;
use crate::options::Options;
use crate::peak_memory;
use crate::table::{Table, count, judged, megabytes, millis};

const WORKLOAD: &str = "tenants";
const DESTINATIONS: usize = 100;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Loading targets",
        "`shiwake route` loads rules that have five HTTP targets each, over 100 destinations, and \
         gets no events. With 100,000 rules its peak memory should be under 300 MB.",
        ["Workload", "Rules", "Slots", "Milliseconds", "Peak MB"],
    );
    let given =
        options.workloads.as_ref().map(|root| root.join(WORKLOAD)).filter(|folder| folder.exists());
    let folder = given.map_or_else(|| options.generator().folder(WORKLOAD, options.scale), Ok)?;
    let rules = Rules::read(&folder.join(Workload::RULES_FILE))?;
    let stage = Stage::new(options, &Events::default(), 0)?;
    let target =
        |number| json!({"to": format!("http://127.0.0.1:9/hooks/{}", number % DESTINATIONS)});
    stage.write_rules(&rules, |rule| (0..5).map(|slot| target(rule * 7 + slot)).collect(), None)?;

    let usage = peak_memory::measure(&stage.route(), &stage.path("stdout"))?;
    let peak = judged(megabytes(usage.peak_bytes), usage.peak_bytes < 300_000_000);
    table.row(WORKLOAD, [count(rules.count()), count(rules.count() * 5), millis(usage.time), peak]);
    Ok(table)
}
