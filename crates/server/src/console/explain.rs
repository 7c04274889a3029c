//! Why a pattern, or the rules of a bus, match an event or miss it.

use std::fmt::Display;

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use shiwake_analysis::{
    Cause, ConditionReport, ExplainError, Explainer, Explanation, LintOptions, RuleReport, explain,
    lint_pattern,
};
use shiwake_runtime::{RuleSet, Scanner};

use super::in_turn;
use crate::Server;
use crate::wire::{ApiError, Body, Json, Result};

const MOST_RULES: usize = 10;

#[derive(Deserialize)]
pub(super) struct Trial {
    pattern: String,
    event: String,
}

/// A pattern or an event that is half typed is no error of the request.
pub(super) async fn pattern(
    State(server): State<Server>,
    Body(Trial { pattern, event }): Body<Trial>,
) -> Result<Json<Value>> {
    let judge = move |server: &Server| {
        let dialect = server.router.engine().language();
        let event_fault = Scanner::new().scan(event.as_bytes()).err();
        let event_fault = event_fault.map(|error| fault(&event, error.offset(), &error));
        let explanation = match explain(&pattern, event.as_bytes(), dialect) {
            Err(ExplainError::Pattern(error)) => {
                let pattern_fault = fault(&pattern, error.offset(), &error);
                return Ok(json!({"patternFault": pattern_fault, "eventFault": event_fault}));
            }
            explained => explained.ok(),
        };
        Ok(json!({
            "eventFault": event_fault,
            "explanation": explanation.as_ref().map(describe),
            "findings": lint_pattern(&pattern, &LintOptions { dialect, ..LintOptions::default() }),
        }))
    };
    server.blocking(judge).await.map(Json::without_nulls)
}

fn fault(text: &str, offset: usize, message: &dyn Display) -> Value {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |end| end + 1);
    let (line, column) = (before.split('\n').count(), before[line_start..].chars().count() + 1);
    json!({"line": line, "column": column, "message": message.to_string()})
}

#[derive(Deserialize)]
pub(super) struct Question {
    bus: String,
    event: String,
    /// A part of the name of the rules to ask about.
    #[serde(default)]
    search: String,
}

/// The nearest misses. With a search, the rule of just that name comes first, and matches are told too.
pub(super) async fn rules(
    State(server): State<Server>,
    Body(Question { bus, event, search }): Body<Question>,
) -> Result<Json<Value>> {
    let ask = move |server: &Server| {
        let all = server.router.rules(&bus)?;
        let (mut reports, count) = if search.is_empty() {
            nearest(&all, &event, false)?
        } else {
            let wanted = search.to_ascii_lowercase();
            let named = all.ids().map(|id| (all.name(id), all.pattern(id)));
            let named = named.filter(|(name, _)| name.to_ascii_lowercase().contains(&wanted));
            let (exact, others): (Vec<_>, Vec<_>) = named.partition(|(name, _)| *name == search);
            let among = |rules| {
                let rules = server.router.engine().compile(rules).map_err(ApiError::internal)?;
                nearest(&rules, &event, true)
            };
            let ((mut first, exact), (rest, others)) = (among(exact)?, among(others)?);
            first.extend(rest);
            (first, exact + others)
        };
        reports.truncate(MOST_RULES);
        let rule = |RuleReport { rule, explanation }: &RuleReport| {
            let pattern = all.id(rule).map(|id| all.pattern(id));
            json!({"name": rule, "pattern": pattern, "explanation": describe(explanation)})
        };
        let rules = Vec::from_iter(reports.iter().map(rule));
        Ok(json!({"omitted": count - rules.len(), "rules": rules}))
    };
    in_turn(&server, ask).await.map(Json::without_nulls)
}

/// The first reports, and how many there could be.
fn nearest<T>(
    rules: &RuleSet<T>,
    event: &str,
    with_matches: bool,
) -> Result<(Vec<RuleReport>, usize)> {
    let mut matcher = rules.matcher();
    let found = matcher.evaluate(event.as_bytes()).map_err(ApiError::invalid)?;
    let mut report = Explainer::new(rules).explain(&found, MOST_RULES);
    report.rules.retain(|rule| with_matches || !rule.explanation.matched);
    let count = report.rules.len() + report.omitted;
    Ok((report.rules, count))
}

/// Values go as text, as in an [`Excerpt`](super::excerpt::Excerpt).
fn describe(Explanation { matched, alternative, alternatives, conditions }: &Explanation) -> Value {
    let condition = |report: &ConditionReport| {
        json!({
            "path": report.path,
            "wanted": report.wanted.get(),
            "values": Vec::from_iter(report.values.iter().map(|value| value.get())),
            "moreValues": report.more_values,
            "holds": report.holds,
            "message": report.message,
            "near": report.cause.as_ref().is_some_and(Cause::is_near),
        })
    };
    json!({
        "matched": matched,
        "alternative": alternative,
        "alternatives": alternatives,
        "conditions": Vec::from_iter(conditions.iter().map(condition)),
    })
}
