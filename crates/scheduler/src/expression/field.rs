//! One field of a cron expression: a list of values, ranges and steps.

use super::{Cause, ExpressionError, Part, number};

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) first: u16,
    pub(super) last: u16,
    /// Those of its values, from the first on.
    pub(super) names: &'static [&'static str],
    pub(super) expected: &'static str,
    /// Whether its values come round again. Years do not, and one outside the range never comes.
    pub(super) is_cyclic: bool,
}

pub(super) const MINUTE: Field = Field::new("minute", 0, 59, "a number from 0 to 59");
pub(super) const HOUR: Field = Field::new("hour", 0, 23, "a number from 0 to 23");
pub(super) const DAY: Field = Field::new("day-of-month", 1, 31, "a number from 1 to 31");
pub(super) const MONTH: Field = Field {
    names: &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"],
    ..Field::new("month", 1, 12, "1 to 12, or JAN to DEC")
};
pub(super) const WEEKDAY: Field = Field {
    names: &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"],
    ..Field::new("day-of-week", 1, 7, "1 (Sunday) to 7 (Saturday), or SUN to SAT")
};
pub(super) const YEAR: Field =
    Field { is_cyclic: false, ..Field::new("year", 1970, 2199, "a year from 1970 to 2199") };

impl Field {
    const fn new(name: &'static str, first: u16, last: u16, expected: &'static str) -> Self {
        Self { name, first, last, names: &[], expected, is_cyclic: true }
    }

    /// Bit `n` is set if the list holds `n`. This is for every field but the year.
    pub(super) fn bits(&self, list: &str) -> Result<u64, ExpressionError> {
        let mut bits = 0;
        self.each_value(list, |value| bits |= 1 << value)?;
        Ok(bits)
    }

    pub(super) fn each_value(
        &self,
        list: &str,
        mut add: impl FnMut(u16),
    ) -> Result<(), ExpressionError> {
        for item in list.split(',') {
            let (range, step) = match item.split_once('/') {
                Some((range, step)) => {
                    let not_a_step = || self.unexpected("a whole number after /", step);
                    (range, Some(number::<usize>(step).ok_or_else(not_a_step)?))
                }
                None => (item, None),
            };
            let (from, to) = match range.split_once('-') {
                _ if range == "*" => (self.first, self.last),
                Some(("", _) | (_, "")) => return Err(self.unexpected(self.expected, range)),
                Some((from, to)) => (self.value(from)?, self.value(to)?),
                None => {
                    let from = self.value(range)?;
                    (from, if step.is_some() { self.last.max(from) } else { from })
                }
            };
            let (run, wrapped) = match from <= to {
                true => (from..=to, None),
                false if self.is_cyclic => (from..=self.last, Some(self.first..=to)),
                false => return Err(self.error(Cause::Backwards(range.into()))),
            };
            // A step of 0 never leaves the first value.
            let step = step.map_or(1, |step| if step == 0 { usize::MAX } else { step });
            let values = run.chain(wrapped.into_iter().flatten()).step_by(step);
            let possible = values.take_while(|&value| value <= self.last);
            possible.filter(|&value| value >= self.first).for_each(&mut add);
        }
        Ok(())
    }

    pub(super) fn value(&self, text: &str) -> Result<u16, ExpressionError> {
        let named = self.names.iter().position(|name| name.eq_ignore_ascii_case(text));
        let is_allowed = |value: &u16| !self.is_cyclic || (self.first..=self.last).contains(value);
        let value = named.map(|place| self.first + place as u16).or_else(|| number(text));
        value.filter(is_allowed).ok_or_else(|| self.unexpected(self.expected, text))
    }

    pub(super) fn unexpected(&self, expected: &'static str, found: &str) -> ExpressionError {
        self.error(Cause::Value { expected, found: found.into() })
    }

    pub(super) fn error(&self, cause: Cause) -> ExpressionError {
        cause.of(Part::Field(self.name))
    }
}
