//! Random cron expressions, against a slow twin that asks of every minute whether it fires.

use fastrand::Rng;
use jiff::civil::{Date, DateTime, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use shiwake_scheduler::{Expression, Syntax, time_zone};

/// Shifts of an hour at 02:00, of half an hour, at midnight, of a whole day and of two hours.
const ZONES: [&str; 7] = [
    "America/New_York",
    "Europe/Berlin",
    "Australia/Lord_Howe",
    "America/Havana",
    "Pacific/Apia",
    "Antarctica/Troll",
    "Africa/Casablanca",
];

/// A field as it is written, and what it means.
struct Field<T>(String, Box<dyn Fn(T) -> bool>);

fn field<T>(text: impl Into<String>, holds: impl Fn(T) -> bool + 'static) -> Field<T> {
    Field(text.into(), Box::new(holds))
}

fn list(rng: &mut Rng, first: i16, last: i16) -> Field<i16> {
    let (mut items, mut values) = (Vec::new(), Vec::new());
    for _ in 0..rng.u8(1..=3) {
        let (a, b, n) = (rng.i16(first..=last), rng.i16(first..=last), rng.i16(1..=last / 2));
        let (item, from, to, step) = match rng.u8(..6) {
            0 => ("*".into(), first, last, 1),
            1 => (format!("*/{n}"), first, last, n),
            2 => (format!("{a}"), a, a, 1),
            3 => (format!("{a}/{n}"), a, last, n),
            4 => (format!("{a}-{b}"), a, b, 1),
            _ => (format!("{a}-{b}/{n}"), a, b, n),
        };
        items.push(item);
        let mut value = from;
        for distance in 0.. {
            values.extend((distance % step == 0).then_some(value));
            if value == to {
                break;
            }
            value = if value == last { first } else { value + 1 };
        }
    }
    field(items.join(","), move |value| values.contains(&value))
}

fn weekday(day: Date) -> i16 {
    day.weekday().to_sunday_one_offset().into()
}

fn workdays(day: Date) -> impl Iterator<Item = i8> {
    let all = (1..=day.days_in_month()).map(move |number| date(day.year(), day.month(), number));
    all.filter(|&day| (2..=6).contains(&weekday(day))).map(Date::day)
}

/// Both day fields, with `{}` for the month between them. The first two kinds are plain lists.
fn days(rng: &mut Rng, kinds: u8) -> Field<Date> {
    let (n, k, w) = (rng.i8(1..=30), rng.i8(1..=5), rng.i16(1..=7));
    match rng.u8(..kinds) {
        0 => {
            let Field(text, holds) = list(rng, 1, 31);
            field(text + " {} ?", move |day: Date| holds(day.day().into()))
        }
        1 => {
            let Field(text, holds) = list(rng, 1, 7);
            field(format!("? {{}} {text}"), move |day| holds(weekday(day)))
        }
        2 => field("L {} ?", |day: Date| (day + 1.day()).day() == 1),
        3 => field(format!("L-{n} {{}} ?"), move |day: Date| day + n.days() == day.last_of_month()),
        4 => field("LW {} ?", |day| workdays(day).last() == Some(day.day())),
        5 => {
            let n = rng.choice([1, n, 30, 31]).unwrap();
            field(format!("{n}W {{}} ?"), move |day: Date| {
                let nearest = workdays(day).min_by_key(|workday| (workday - n).abs());
                n <= day.days_in_month() && nearest == Some(day.day())
            })
        }
        6 => field(format!("? {{}} {w}L"), move |day| {
            weekday(day) == w && (day + 1.week()).month() != day.month()
        }),
        _ => field(format!("? {{}} {w}#{k}"), move |day| {
            weekday(day) == w && (day.day() - 1) / 7 + 1 == k
        }),
    }
}

fn fires(text: &str, zone: &TimeZone, start: Timestamp, end: Timestamp) -> Vec<Timestamp> {
    let times = Expression::parse(text, Syntax::Rule).unwrap().times(zone.clone(), start);
    times.after(start).take_while(|&time| time <= end).collect()
}

#[test]
fn minute_by_minute_around_changes_of_offset() {
    let mut count = 0;
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let zone = time_zone(rng.choice(ZONES).unwrap()).unwrap();
        let changes = zone.following("2010-01-01T00:00Z".parse().unwrap());
        let change = changes.take(20).nth(rng.usize(..20)).unwrap().timestamp();
        // Often inside the repeated hour, and off the minute.
        let before = if rng.bool() { rng.i64(-3600..3600) } else { rng.i64(0..86_400) };
        let (start, end) = (change - before.seconds(), change + 24.hours());
        let (minutes, hours, days) = (list(rng, 0, 59), list(rng, 0, 23), days(rng, 2));
        let text = format!("cron({} {} {} *)", minutes.0, hours.0, days.0.replace("{}", "*"));

        let mut latest_wall_time = DateTime::MIN;
        let all = (change - 25.hours()).series(1.minute()).take_while(|&time| time <= end);
        let expected = Vec::from_iter(all.filter(|&time| {
            let wall = zone.to_datetime(time);
            let is_first_pass = wall > latest_wall_time;
            latest_wall_time = latest_wall_time.max(wall);
            is_first_pass
                && time > start
                && minutes.1(wall.minute().into())
                && hours.1(wall.hour().into())
                && days.1(wall.date())
        }));
        assert_eq!(fires(&text, &zone, start, end), expected, "seed {seed}: {text} from {start}");
        count += expected.len();
    }
    assert!(count > 20_000, "{count}");
}

#[test]
fn day_by_day_through_years() {
    let mut count = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let year = rng.choice([1970, 2023, 2096, 2099, 2197]).unwrap();
        let (days, months) = (days(rng, 8), list(rng, 1, 12));
        let years = match rng.u8(..3) {
            0 => field(format!("{year}/2"), move |found: i16| (found - year) % 2 == 0),
            1 => field(format!("{}-2300", year + 1), move |found| found > year),
            _ => field("*", |_| true),
        };
        let text = format!("cron(0 12 {} {})", days.0.replace("{}", &months.0), years.0);
        let noon = |day: Date| TimeZone::UTC.to_timestamp(day.at(12, 0, 0, 0)).unwrap();
        let first = date(year, 1, 1) + rng.i16(0..365).days();
        let expected: Vec<_> = (first.series(1.day()).skip(1).take(1200))
            .filter(|day| day.year() < 2200 && years.1(day.year()))
            .filter(|&day| months.1(day.month().into()) && days.1(day))
            .map(noon)
            .collect();
        let end = noon(first) + SignedDuration::from_hours(24 * 1200);
        assert_eq!(fires(&text, &TimeZone::UTC, noon(first), end), expected, "seed {seed}: {text}");
        count += expected.len();
    }
    assert!(count > 10_000, "{count}");
}
