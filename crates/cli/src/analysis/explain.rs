//! `shiwake explain`.

use anyhow::{Context, Result};
use serde::Serialize;
use shiwake_analysis::{ConditionReport, Explainer, Explanation, Report};
use shiwake_runtime::{Builder, RuleSet};

use super::page::{BAD, BOLD, DOUBTFUL, FAINT, GOOD, PLAIN, Page};
use crate::args::ExplainArgs;
use crate::console::Console;
use crate::events::{Entrance, Events};
use crate::report::describe_invalid;
use crate::route::counted;
use crate::rules;

#[derive(Serialize)]
struct Line {
    event: u64,
    #[serde(flatten)]
    report: Report,
}

pub(super) fn run(args: &ExplainArgs, console: &Console) -> Result<()> {
    let (config, bus) = rules::load(&args.rules);
    let entrance = Entrance::new(&args.rules, &config, &bus);
    let builder = rules::with_dialect(&args.rules, args.events.builder());
    let mut rules = rules::compile_bus(config, &bus, &builder, console)?;
    if !args.names.is_empty() {
        rules = select(&rules, &args.names, &bus, &builder)?;
    }
    let explainer = Explainer::new(&rules);
    let most_misses = if args.all { usize::MAX } else { args.nearest };
    // A batch of explanations could fill the memory, so each is printed at once.
    Events::open(&args.events, entrance, console)?.on_one_thread().run(
        &rules,
        |event, file, ()| {
            let (number, mut page) = (event.number(), Page::default());
            match event.evaluate().map(|found| explainer.explain(&found, most_misses)) {
                Ok(report) if args.json => page.json(&Line { event: number, report }),
                Ok(report) => write_report(&mut page, number, &report),
                Err(invalid) => console.fail([describe_invalid(number, &invalid, file)]),
            }
            page.print(console);
        },
        |()| Ok(()),
    )?;
    Ok(())
}

fn select(rules: &RuleSet, names: &[String], bus: &str, builder: &Builder) -> Result<RuleSet> {
    let find = |name: &String| {
        rules.id(name).with_context(|| format!("bus {bus:?} has no enabled rule {name:?}"))
    };
    let ids: std::collections::BTreeSet<_> = names.iter().map(find).collect::<Result<_>>()?;
    Ok(builder.compile(ids.into_iter().map(|id| (rules.name(id), rules.pattern(id))))?)
}

fn write_report(page: &mut Page, number: u64, Report { rules, omitted }: &Report) {
    let matches = rules.iter().filter(|rule| rule.explanation.matched).count();
    let all = counted((rules.len() + omitted) as u64, "rule");
    page.put(BOLD, format_args!("event {number}"));
    page.line(PLAIN, format_args!(" matches {matches} of {all}"));
    for rule in rules {
        let (style, verdict) =
            if rule.explanation.matched { (GOOD, "match") } else { (BAD, "miss ") };
        page.put(PLAIN, "  ").put(style.bold(), verdict).put(PLAIN, " ").line(BOLD, &rule.rule);
        write_explanation(page, &rule.explanation);
    }
    if *omitted > 0 {
        page.line(FAINT, format_args!("  {omitted} more missed; --all shows them"));
    }
}

pub(super) fn write_explanation(page: &mut Page, explanation: &Explanation) {
    let Explanation { matched, alternative, alternatives, conditions } = explanation;
    if *alternatives > 1 {
        let which = if *matched { "matching" } else { "nearest" };
        let text = format_args!("    the {which} choice in $or, {alternative} of {alternatives}:");
        page.line(FAINT, text);
    }
    conditions.iter().for_each(|condition| write_condition(page, condition));
}

fn write_condition(page: &mut Page, condition: &ConditionReport) {
    const LONGEST_LIST: usize = 200;
    let ConditionReport { path, wanted, values, more_values, holds, cause, .. } = condition;
    let mut values = Vec::from_iter(values.iter().map(|value| value.get().to_owned()));
    values.extend((*more_values > 0).then(|| format!("and {more_values} more")));
    let values = if values.is_empty() { "no value".into() } else { values.join(", ") };
    let (wanted, rest) = wanted.get().split_at(wanted.get().floor_char_boundary(LONGEST_LIST));
    let (style, mark) = if *holds { (GOOD, "✓") } else { (BAD, "✗") };
    page.put(PLAIN, "    ").put(style, format_args!("{mark} {path}"));
    page.put(FAINT, " wants ")
        .put(PLAIN, wanted)
        .put(PLAIN, if rest.is_empty() { "" } else { "…" });
    page.put(FAINT, ", has ").line(PLAIN, values);
    if let Some(cause) = cause.as_ref().filter(|cause| cause.is_near()) {
        page.put(PLAIN, "      ").line(DOUBTFUL, cause);
    }
}
