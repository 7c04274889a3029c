//! What works here, and AWS would refuse.

use shiwake_runtime::Dialect;

use super::{Check, Finding, Severity, Subject};

/// AWS's default quotas. It raises the first and the last on request.
const PATTERN_CHARACTERS: usize = 2048;
const WILDCARD_RULES: usize = 30;
const RULES: usize = 300;
const LONGEST_NAME: usize = 64;

pub(super) fn check_pattern(text: &str, dialect: Dialect) -> Option<Finding> {
    if dialect != Dialect::Aws
        && let Err(error) = Dialect::Aws.check(text)
    {
        return Some(note(format!("AWS would refuse the pattern: {error}")));
    }
    let length = (text.len() > PATTERN_CHARACTERS).then(|| Dialect::length(text))?;
    (length > PATTERN_CHARACTERS).then(|| {
        note(format!("it has {length} characters; AWS's default quota is {PATTERN_CHARACTERS}"))
    })
}

/// The subjects are all rules of one bus.
pub(super) fn check_bus(subjects: &[&Subject<'_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Subject { rule, .. } in subjects {
        let ids = rule.targets.iter().map(|target| ("target id", &target.id));
        for (what, name) in [("name", &rule.name)].into_iter().chain(ids) {
            if !is_name(name) {
                let message = format!(
                    "AWS would refuse the {what} {name:?}: use up to {LONGEST_NAME} letters, \
                     digits, '.', '-' and '_'"
                );
                findings.push(note(message).of(rule));
            }
        }
    }
    let with_wildcard = subjects.iter().copied().filter(|one| has_wildcard(&one.rule.pattern));
    let quotas = [
        (subjects.to_vec(), RULES, "rules; AWS's default quota is"),
        (with_wildcard.collect(), WILDCARD_RULES, "rules with a wildcard; AWS allows"),
    ];
    for (counted, quota, what) in quotas {
        if let Some(Subject { rule, .. }) = counted.get(quota) {
            let message = format!("bus {:?} has {} {what} {quota}", rule.bus(), counted.len());
            findings.push(note(message).of(rule));
        }
    }
    findings
}

fn is_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

/// A field of that name would hold an object or a list, and the operator a string or a list.
fn has_wildcard(pattern: &str) -> bool {
    pattern.split(r#""wildcard""#).skip(1).any(|rest| {
        rest.trim_start().strip_prefix(':').is_some_and(|rest| !rest.trim_start().starts_with('{'))
    })
}

fn note(message: String) -> Finding {
    Finding::new(Severity::Note, Check::AwsRefuses, message)
}
