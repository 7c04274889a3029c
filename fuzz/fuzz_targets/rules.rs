//! A rules file in any form loads or is refused, and no message can drive a terminal.

#![no_main]

use libfuzzer_sys::fuzz_target;
use shiwake_config::Config;
use shiwake_runtime::RuleSet;

fuzz_target!(|file: &[u8]| {
    for name in ["rules", "rules.yaml"] {
        let mut config = Config::default();
        config.read(name.as_ref(), file);
        if let Err(problems) = config.compile(&RuleSet::builder()) {
            assert!(!problems.0.is_empty());
            for message in problems.0.iter().map(ToString::to_string) {
                assert!(!message.contains(char::is_control), "{message:?}");
            }
        }
    }
});
