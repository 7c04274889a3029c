//! Finds what is wrong with rules, or likely to be, without any events.

mod aws;
mod cycles;
mod envelope;
mod finding;
mod hops;
mod lists;
mod overlap;
mod targets;

use std::collections::BTreeMap;

use rayon::prelude::*;
use shiwake_compiler::{Outline, Patterns};
use shiwake_config::{ALL_EVENTS, Cause, Config, DEFAULT_BUS, Pipe, Problem, Problems, Rule};
use shiwake_runtime::{Dialect, PatternError, RuleSet};

use crate::Home;
use crate::shape::Shape;
pub use envelope::Envelope;
pub use finding::{Check, Finding, Severity};

/// What rules are checked against.
#[derive(Clone, Debug, Default)]
pub struct LintOptions {
    /// The pattern language.
    pub dialect: Dialect,
    /// Whether events come in EventBridge's envelope.
    pub envelope: Envelope,
    /// Which ARNs name the rules' own buses.
    pub home: Home,
}

/// A rule with a valid pattern.
struct Subject<'a> {
    rule: &'a Rule,
    shape: Shape<'a>,
}

/// Checks one pattern alone. An invalid one gives one finding.
///
/// ```
/// use shiwake_analysis::{Check, LintOptions, lint_pattern};
///
/// let findings = lint_pattern(r#"{"detail_type":["Order Placed"]}"#, &LintOptions::default());
/// assert_eq!(findings[0].check, Check::MisspeltKey);
/// ```
pub fn lint_pattern(pattern: &str, options: &LintOptions) -> Vec<Finding> {
    let mut patterns = Patterns::new(options.dialect);
    let outline = patterns.push_outlined(pattern);
    check_pattern(&patterns, pattern, &outline, options)
}

/// Checks each rule's pattern, and the rules against each other, on the current rayon pool.
pub fn lint_rules(rules: &[Rule], options: &LintOptions) -> Vec<Finding> {
    in_order(check_flow(rules, &[], options))
}

/// The pipes are the enabled ones.
fn check_flow(rules: &[Rule], pipes: &[&Pipe], options: &LintOptions) -> Vec<Finding> {
    let mut patterns = Patterns::new(options.dialect);
    let outlines: Vec<_> = rules.iter().map(|rule| patterns.push_outlined(&rule.pattern)).collect();
    let checked = rules.par_iter().zip(&outlines).flat_map_iter(|(rule, outline)| {
        let found = check_pattern(&patterns, &rule.pattern, outline, options);
        found.into_iter().map(|finding| finding.of(rule))
    });
    let mut findings: Vec<_> = checked.collect();
    let subjects = rules.par_iter().zip(outlines).filter_map(|(rule, outline)| {
        Some(Subject { rule, shape: Shape::new(&patterns, &outline.ok()?) })
    });
    let subjects: Vec<_> = subjects.collect();

    let mut buses = BTreeMap::<_, Vec<_>>::new();
    subjects.iter().for_each(|subject| buses.entry(subject.rule.bus()).or_default().push(subject));
    for on_bus in buses.values_mut() {
        findings.extend(aws::check_bus(on_bus));
        on_bus.retain(|subject| subject.rule.enabled && !subject.shape.0.is_empty());
        findings.extend(overlap::check(&patterns, on_bus));
    }
    let enabled: Vec<_> = buses.into_values().flatten().collect();
    findings.extend(hops::check(&patterns, &enabled, &options.home));
    findings.extend(cycles::check(&patterns, &enabled, pipes, &options.home));
    findings
}

/// Checks all that was loaded: [`lint_rules`], the targets, the pipes, and the files themselves. It needs no
/// target's secrets, nor the ARNs that a template leaves open.
///
/// # Errors
/// The files that could not be read.
pub fn lint(config: Config, options: &LintOptions) -> Result<Vec<Finding>, Problems> {
    let enabled: Vec<_> = config.pipes().filter(|pipe| pipe.enabled).collect();
    let mut findings = check_flow(config.rules(), &enabled, options);
    // A pipe filters its source's records, which have no envelope.
    let for_filters = LintOptions { envelope: Envelope::Never, ..options.clone() };
    for pipe in config.pipes() {
        let found = pipe.filters.iter().flat_map(|filter| lint_pattern(filter, &for_filters));
        findings.extend(found.map(|finding| finding.of_pipe(pipe)));
    }
    let buses = config.buses().chain([DEFAULT_BUS]).map(String::from).collect();
    let compiled = config
        .compile_with(&RuleSet::builder().dialect(options.dialect), |rule, problems| {
            targets::check(rule, &buses, &options.home, problems)
        });
    let problems = compiled.err().into_iter().flat_map(|Problems(problems)| problems);
    let (unreadable, problems): (Vec<_>, Vec<_>) =
        problems.partition(|problem| matches!(problem.cause, Cause::Unreadable(_)));
    if !unreadable.is_empty() {
        return Err(Problems(unreadable));
    }
    findings.extend(problems.into_iter().filter(is_news).map(Finding::from));
    Ok(in_order(findings))
}

fn check_pattern(
    patterns: &Patterns,
    text: &str,
    outline: &Result<Outline, PatternError>,
    options: &LintOptions,
) -> Vec<Finding> {
    match outline {
        Err(error) => vec![Finding::new(Severity::Error, Check::Invalid, error)],
        Ok(_) if text == ALL_EVENTS => Vec::new(),
        Ok(outline) => {
            let mut findings = lists::check(patterns, text, outline);
            findings.extend(envelope::check(patterns, outline, options.envelope));
            findings.extend(aws::check_pattern(text, options.dialect));
            findings
        }
    }
}

/// Whether a problem is neither among the findings yet, nor one that only delivery has.
fn is_news(problem: &Problem) -> bool {
    match problem.cause {
        Cause::Pattern(_) => problem.rule.is_none(),
        Cause::UnsetVariable(_) => false,
        Cause::NotDeployed(_) | Cause::UnsetParameter(_) => {
            problem.rule.is_some() && problem.target.is_none()
        }
        _ => true,
    }
}

/// Whether every alternative has a list that `is_faulty`, given its position.
fn has_fault_throughout(outline: &Outline, is_faulty: impl Fn(usize) -> bool) -> bool {
    outline.alternatives.iter().all(|lists| lists.iter().any(|&list| is_faulty(list as usize)))
}

fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}
