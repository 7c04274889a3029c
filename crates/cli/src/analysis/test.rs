//! `shiwake test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use shiwake_analysis::{Failure, Suite, Tester};
use shiwake_runtime::RuleSet;

use super::explain::write_explanation;
use super::page::{BAD, BOLD, FAINT, GOOD, PLAIN, Page};
use crate::args::TestArgs;
use crate::console::Console;
use crate::route::counted;

#[derive(Serialize)]
struct Line<'a> {
    file: String,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    passed: bool,
    failures: Vec<Failure>,
}

pub(super) fn run(args: &TestArgs, console: &Console) -> Result<()> {
    // Files that test the same rules share one compilation.
    let mut by_rules = BTreeMap::<Vec<PathBuf>, Vec<_>>::new();
    for cases in &args.cases {
        for file in shiwake_config::expand(cases).with_context(|| cases.display().to_string())? {
            let suite = Suite::load(&file)?;
            let rules = if args.rules.is_empty() { &suite.rules } else { &args.rules };
            ensure!(
                !rules.is_empty(),
                r#"{}: give -r RULES, or "rules" in the file"#,
                file.display()
            );
            by_rules.entry(rules.clone()).or_default().push((file, suite));
        }
    }
    let (mut page, mut passed, mut failed) = (Page::default(), 0, 0);
    let builder = RuleSet::builder().dialect(args.reading.dialect.into());
    for (files, suites) in &by_rules {
        let config = args.reading.read(files);
        let bus = args.bus.as_deref().unwrap_or(config.main_bus()).to_owned();
        let rules = config.rules().to_vec();
        args.reading.check(config, console)?;
        let mut tester = Tester::new(&rules, &builder, args.reading.home())?;
        for (file, suite) in suites {
            for case in &suite.cases {
                let line = Line::new(file, case, tester.run(case, &bus));
                *(if line.passed { &mut passed } else { &mut failed }) += 1;
                if args.json { page.json(&line) } else { write_case(&mut page, &line) }
            }
        }
    }
    page.print(console);
    let summary = format!("{}: {passed} passed, {failed} failed", counted(passed + failed, "case"));
    if failed > 0 {
        console.fail([summary])
    } else {
        console.note(summary)
    }
    Ok(())
}

impl<'a> Line<'a> {
    fn new(file: &Path, case: &'a shiwake_analysis::Case, failures: Vec<Failure>) -> Self {
        let (file, name) = (file.display().to_string(), case.name.as_deref());
        Self { file, line: case.line, name, passed: failures.is_empty(), failures }
    }
}

fn write_case(page: &mut Page, Line { file, line, name, passed, failures }: &Line<'_>) {
    let (style, verdict) = if *passed { (GOOD, "pass") } else { (BAD, "FAIL") };
    page.put(style.bold(), verdict).put(FAINT, format_args!(" {file}:{line}"));
    page.line(BOLD, name.map(|name| format!(" {name}")).unwrap_or_default());
    for Failure { message, explanation, expected, got } in failures {
        page.line(PLAIN, format_args!("  {message}"));
        explanation.iter().for_each(|explanation| write_explanation(page, explanation));
        if let Some((expected, got)) = expected.as_ref().zip(got.as_ref()) {
            page.put(GOOD, "    expected ").line(PLAIN, expected);
            page.put(BAD, "    got      ").line(PLAIN, got);
        }
    }
}
