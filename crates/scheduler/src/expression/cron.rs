//! A cron expression as sets of bits, and the search for its wall times.
//!
//! Each field is a set, so the search takes the next member of each and never steps through minutes
//! or days. The worst case, an expression that never fires, looks once at each month up to 2199.

use std::iter;

use jiff::civil::{Date, DateTime, date};

use super::days::Days;
use super::field::{HOUR, MINUTE, MONTH, YEAR};
use super::{Cause, ExpressionError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Cron {
    minutes: u64,
    hours: u32,
    days: Days,
    months: u16,
    /// A bit for each year from the first on. Most expressions have `*`, which is `None`.
    years: Option<Box<[u128; 2]>>,
}

impl Cron {
    pub(super) fn parse(fields: &[&str]) -> Result<Self, ExpressionError> {
        let &[minute, hour, day, month, weekday, year] = fields else {
            return Err(Cause::FieldCount(fields.len()).into());
        };
        Ok(Self {
            minutes: MINUTE.bits(minute)?,
            hours: HOUR.bits(hour)? as u32,
            days: Days::parse(day, weekday)?,
            months: MONTH.bits(month)? as u16,
            years: (year != "*").then(|| years(year)).transpose()?,
        })
    }

    /// The wall times from the minute after `time`'s on, in order.
    pub(super) fn after(&self, time: DateTime) -> impl Iterator<Item = DateTime> {
        self.dates_from(time.date()).flat_map(move |date| {
            let is_first_day = date == time.date();
            let hours = members(self.hours.into(), if is_first_day { time.hour() } else { 0 });
            hours.flat_map(move |hour| {
                let from = if is_first_day && hour == time.hour() { time.minute() + 1 } else { 0 };
                members(self.minutes, from).map(move |minute| date.at(hour, minute, 0, 0))
            })
        })
    }

    fn dates_from(&self, start: Date) -> impl Iterator<Item = Date> {
        let years = start.year().max(YEAR.first as i16)..=YEAR.last as i16;
        years.filter(|&year| self.has_year(year as u16)).flat_map(move |year| {
            let is_first_year = year == start.year();
            let months = members(self.months.into(), if is_first_year { start.month() } else { 1 });
            months.flat_map(move |month| {
                let from = if is_first_year && month == start.month() { start.day() } else { 1 };
                let days = self.days.in_month(date(year, month, 1));
                members(days, from).map(move |day| date(year, month, day))
            })
        })
    }

    fn has_year(&self, year: u16) -> bool {
        let (word, bit) = place_of(year);
        self.years.as_ref().is_none_or(|years| years[word] & bit != 0)
    }
}

fn years(list: &str) -> Result<Box<[u128; 2]>, ExpressionError> {
    let mut years = Box::new([0; 2]);
    YEAR.each_value(list, |year| {
        let (word, bit) = place_of(year);
        years[word] |= bit;
    })?;
    Ok(years)
}

fn place_of(year: u16) -> (usize, u128) {
    let index = usize::from(year - YEAR.first);
    (index / 128, 1 << (index % 128))
}

/// The set bits from `from` up.
pub(super) fn members(bits: u64, from: i8) -> impl Iterator<Item = i8> {
    let mut rest = bits >> from << from;
    iter::from_fn(move || {
        let lowest = rest.lowest_one()?;
        rest &= rest - 1;
        Some(lowest as i8)
    })
}
