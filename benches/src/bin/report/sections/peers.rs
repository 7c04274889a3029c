//! shiwake beside another matcher and two parsers.

use anyhow::{Context, Result};
use clap::ValueEnum;
use shiwake_benches::{Baseline, Contestant, Events, Pass, Standard, Target, race_all};
use shiwake_runtime::RuleSet;

use super::agreed_count;
use crate::options::{Options, Selected};
use crate::quamina_worker::{Mode, Worker};
use crate::table::{Table, at_least, count, figure, times};
use crate::{chart, parsers};

const NO_FIGURE: &str = "-";

struct Results {
    validating: Pass,
    trusting: Pass,
    value: Pass,
    tape: Pass,
    /// The pass in quamina's faster mode, or what it did instead.
    quamina: Result<Pass, String>,
    /// How quamina did in each mode, in words.
    modes: String,
}

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Peers",
        "Nanoseconds per event. The `Value` parse and simd-json's tape only parse. \"15x\" is 15 \
         times the speed.",
        [
            "Workload",
            "Rules",
            "Bytes",
            "Matches",
            "shiwake",
            "trusting",
            "quamina",
            "`Value`",
            "tape",
            "vs quamina",
            "Target",
            "Measured",
        ],
    );
    let mut leads = Vec::new();
    let mut groups = Vec::new();
    for selected in options.selected()? {
        let selected = selected?;
        let Selected { name, workload, .. } = &selected;
        let rules = workload.rules.compile().context(name.clone())?;
        let results = measure(&selected, &rules, options)?;
        let matches = agreed_count(name, &[results.validating, results.trusting]).context(
            "the trusting matcher differs; it needs events with no repeated or dotted keys",
        )?;
        let quamina = results.quamina.as_ref();
        let lead = quamina.ok().map(|pass| results.validating.speed_over(pass));
        let [target, measured] = match Standard::named(name) {
            Some(standard) => results.against(standard.target),
            None => [NO_FIGURE; 2].map(String::from),
        };
        table.row(
            name,
            [
                count(rules.len()),
                figure(workload.events.mean_bytes()),
                count(matches),
                figure(results.validating.nanos()),
                figure(results.trusting.nanos()),
                quamina.map_or_else(String::clone, |pass| figure(pass.nanos())),
                figure(results.value.nanos()),
                figure(results.tape.nanos()),
                lead.map_or(NO_FIGURE.into(), times),
                target,
                measured,
            ],
        );
        if let Ok(pass) = quamina {
            let check = cross_check(pass, &workload.events, &rules)?;
            table.note(format!("`{name}`: {check} ({}).", results.modes));
        }
        leads.extend(lead.map(|lead| (lead, name.clone())));
        groups.push(results.bars(&selected));
    }

    if leads.len() > 1 {
        table.note(mean_lead(leads));
    }
    if let Some(path) = &options.chart
        && !groups.is_empty()
    {
        svg::save(path, &chart::draw(&groups, &crate::machine()?))
            .with_context(|| format!("cannot write {path:?}"))?;
    }
    Ok(table)
}

fn measure(selected: &Selected, rules: &RuleSet, options: &Options) -> Result<Results> {
    let events = &selected.workload.events;
    let mut contestants = vec![
        Contestant::matching(events, rules.matcher()),
        Contestant::matching(events, rules.trusting_matcher()),
        parsers::serde_value(events),
        parsers::simd_json_tape(events),
    ];
    let mut failure = None;
    for &mode in Mode::value_variants() {
        // A trial pass shows whether it can match at all, before it joins the race.
        let worker = Worker::start(&selected.folder, mode, options)
            .and_then(|mut worker| worker.pass().map(|_| worker));
        match worker {
            Ok(mut worker) => {
                contestants.push(Contestant::new(move || worker.pass().context("quamina")))
            }
            Err(error) => {
                // The second mode only adds work to the first, so it would fail too.
                failure = Some(error.to_string());
                break;
            }
        }
    }
    let passes = race_all(options.budget, &mut contestants)?;
    let (&[validating, trusting, value, tape], theirs) =
        passes.split_first_chunk().expect("four always run");
    let outcomes = theirs.iter().map(|pass| figure(pass.nanos())).chain(failure.clone());
    let modes: Vec<_> = Mode::value_variants()
        .iter()
        .zip(outcomes)
        .map(|(mode, outcome)| format!("`{mode:?}`: {outcome}"))
        .collect();
    let fastest = theirs.iter().min_by(|a, b| a.nanos().total_cmp(&b.nanos()));
    let quamina = fastest.copied().ok_or(failure.unwrap_or_default());
    Ok(Results { validating, trusting, value, tape, quamina, modes: modes.join("; ") })
}

/// The geometric mean of the leads over quamina. One crawl can carry it, so it is given both with
/// and without the widest lead.
fn mean_lead(mut leads: Vec<(f64, String)>) -> String {
    let mean = |leads: &[(f64, String)]| {
        let logs: f64 = leads.iter().map(|(lead, _)| lead.ln()).sum();
        times((logs / leads.len() as f64).exp())
    };
    leads.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    format!(
        "Geometric mean against quamina, over the {} workloads that it runs: {} ({} without `{}`, \
         the widest lead).",
        leads.len(),
        mean(&leads),
        mean(&leads[1..]),
        leads[0].1,
    )
}

/// Compares quamina's matches with shiwake's, on the events that quamina had time for.
fn cross_check(quamina: &Pass, events: &Events, rules: &RuleSet) -> Result<String> {
    let ours = events.head(quamina.items).matches(&mut rules.matcher())?;
    let verdict = match quamina.count {
        theirs if theirs == ours => format!("the same {} matches", count(ours)),
        theirs => format!("{} matches where shiwake finds {}", count(theirs), count(ours)),
    };
    Ok(if quamina.items < events.count() {
        format!(
            "quamina is timed on the first {} events, and finds {verdict}",
            count(quamina.items)
        )
    } else {
        format!("quamina finds {verdict}")
    })
}

impl Results {
    /// The cells for a target, and for the speed measured against it.
    fn against(&self, target: Target) -> [String; 2] {
        let (baseline_name, baseline) = match target.baseline {
            Baseline::Quamina => ("quamina", self.quamina.as_ref().ok()),
            Baseline::Value => ("`Value`", Some(&self.value)),
        };
        let judge = |pass: &Pass, least| {
            baseline.map_or(NO_FIGURE.into(), |baseline| at_least(pass.speed_over(baseline), least))
        };
        let mut wanted = format!("{}x {baseline_name}", target.validating);
        let mut measured = judge(&self.validating, target.validating);
        if let Some(least) = target.trusting {
            wanted += &format!("; trusting {least}x");
            measured += &format!("; {}", judge(&self.trusting, least));
        }
        [wanted, measured]
    }

    fn bars(&self, selected: &Selected) -> chart::Group {
        let speed = |pass: &Pass| selected.workload.events.mean_bytes() / pass.nanos() * 1e3;
        let quamina = self.quamina.as_ref().map(speed).map_err(|cause| format!("quamina: {cause}"));
        chart::Group {
            name: selected.name.clone(),
            speeds: [
                Ok(speed(&self.validating)),
                quamina,
                Ok(speed(&self.tape)),
                Ok(speed(&self.value)),
            ],
        }
    }
}
