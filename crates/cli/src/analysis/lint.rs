//! `shiwake lint`.

use anyhow::{Result, ensure};
use shiwake_analysis::{Envelope, Finding, LintOptions, Severity, lint};

use super::page::{BAD, BOLD, DOUBTFUL, FAINT, NEUTRAL, PLAIN, Page};
use crate::args::{self, LintArgs};
use crate::console::Console;
use crate::route::counted;
use crate::rules;

pub(super) fn run(args: &LintArgs, console: &Console) -> Result<()> {
    let config = args.reading.read(&args.rules);
    let checked = counted(config.rules().len() as u64, "rule");
    let is_empty =
        config.rules().is_empty() && config.schedules().is_empty() && config.pipes().len() == 0;
    let envelope = match args.envelope {
        args::Envelope::Auto => Envelope::Auto,
        args::Envelope::Always => Envelope::Always,
        args::Envelope::Never => Envelope::Never,
    };
    let options =
        LintOptions { dialect: args.reading.dialect.into(), envelope, home: args.reading.home() };
    let findings = lint(config, &options).map_err(|problems| rules::refuse(problems, console))?;
    ensure!(!is_empty || !findings.is_empty(), "the files hold no rule");

    let mut page = Page::default();
    for finding in &findings {
        if args.json { page.json(finding) } else { write_finding(&mut page, finding) }
    }
    page.print(console);

    let counts = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        counted(count as u64, &severity.to_string())
    });
    let summary = format!("{checked}: {}", counts.join(", "));
    let least_fatal = if args.strict { Severity::Warning } else { Severity::Error };
    match findings.iter().any(|finding| finding.severity >= least_fatal) {
        true => console.fail([summary]),
        false => console.note(summary),
    }
    Ok(())
}

fn write_finding(page: &mut Page, finding: &Finding) {
    let Finding { severity, check, file, line, rule, pipe, path, message, example, .. } = finding;
    if let Some(file) = file {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        page.put(PLAIN, format_args!("{file}{line}: "));
    }
    let style = match severity {
        Severity::Error => BAD,
        Severity::Warning => DOUBTFUL,
        Severity::Note => NEUTRAL,
    };
    page.put(style.bold(), severity).put(PLAIN, ": ");
    for (what, name) in [("rule", rule), ("pipe", pipe)] {
        if let Some(name) = name {
            page.put(BOLD, format_args!("{what} {name:?}")).put(PLAIN, ": ");
        }
    }
    if let Some(path) = path {
        page.put(PLAIN, format_args!("{path}: "));
    }
    page.put(PLAIN, message).line(FAINT, format_args!(" [{check}]"));
    if let Some(example) = example {
        page.put(FAINT, "  for example ").line(PLAIN, example);
    }
}
