//! When a schedule is due: a cron expression on the clock of a time zone.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule, Year},
};
use jiff::{Timestamp, tz};

use super::{Time, names::shortened};
use crate::problem::{Code, Problem, Result, did_you_mean};

/// A list of every second, minute, hour and day is shorter.
const LONGEST_EXPRESSION: usize = 1000;

pub struct Timetable {
    cron: Cron,
    zone: tz::TimeZone,
}

impl Timetable {
    /// Refuses the fields `cron` and `timezone`, unless they are valid.
    pub fn parse(expression: &str, zone: &str) -> Result<Self> {
        let refuse = |why: &str| {
            let detail = format!(
                "`cron` is `{}`, which cannot be used ({why}). It takes the minute, hour, day, \
                 month and weekday: `0 3 * * MON` is 03:00 on Mondays.",
                shortened(expression)
            );
            Problem::new(Code::InvalidField, detail).in_field("cron")
        };
        if expression.len() > LONGEST_EXPRESSION || !expression.is_ascii() {
            return Err(refuse("it is too long, or has characters beyond ASCII"));
        }
        // As in Vixie cron, `30 2,14 * * *` names times of day, which occur once each day.
        let parser =
            CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.build().parse(expression);
        let cron = cron.map_err(|error| refuse(error.to_string().trim_end_matches('.')))?;
        let known = tz::db().get(zone).ok().filter(|zone| !zone.is_unknown());
        let timetable = Self { cron, zone: known.ok_or_else(|| unknown_zone(zone))? };
        match timetable.after(Time(Timestamp::now().as_microsecond())) {
            Some(_) => Ok(timetable),
            None => Err(refuse("no date ever matches it")),
        }
    }

    /// The first tick that is later than `time`.
    pub(super) fn after(&self, time: Time) -> Option<Time> {
        let second = Timestamp::from_second(time.0.div_euclid(1_000_000)).ok()?;
        let next =
            self.cron.find_next_occurrence(&second.to_zoned_datetime(self.zone.clone()), false);
        Some(Time(next.ok()?.timestamp().as_microsecond()))
    }
}

fn unknown_zone(zone: &str) -> Problem {
    let names: Vec<String> = tz::db().available().map(|name| name.to_string()).collect();
    let nearest = did_you_mean(zone, names.iter().map(String::as_str));
    let detail = format!(
        "`timezone` is `{}`, but must be a name such as `Europe/Berlin` or `UTC`.{nearest}",
        shortened(zone)
    );
    Problem::new(Code::InvalidField, detail).in_field("timezone")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The three ticks after `start`, in UTC.
    fn ticks(expression: &str, zone: &str, start: &str) -> Vec<String> {
        let timetable = Timetable::parse(expression, zone).unwrap();
        let start = Time(start.parse::<Timestamp>().unwrap().as_microsecond());
        let shown = |time: Time| Timestamp::from_microsecond(time.0).unwrap().to_string();
        let all = std::iter::successors(Some(start), |&time| timetable.after(time));
        all.skip(1).take(3).map(|time| shown(time)[5..16].to_owned()).collect()
    }

    // Berlin's clocks change at 01:00 UTC on the last Sundays of March and October.
    #[test]
    fn a_time_of_day_comes_once_on_the_days_when_clocks_change() {
        let daily = |start| ticks("30 2 * * *", "Europe/Berlin", start);
        assert_eq!(daily("2027-03-27T00:00Z"), ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
        assert_eq!(daily("2027-10-30T00:00Z"), ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
        // A run that ends during the repeated hour does not bring the tick back.
        assert_eq!(daily("2027-10-31T01:10Z")[0], "11-01T01:30");
        let twice_daily = ticks("30 2,14 * * *", "Europe/Berlin", "2027-10-31T00:00Z");
        assert_eq!(twice_daily, ["10-31T00:30", "10-31T13:30", "11-01T01:30"]);
    }

    #[test]
    fn an_hourly_schedule_follows_real_hours() {
        let hourly = |start| ticks("@hourly", "Europe/Berlin", start);
        assert_eq!(hourly("2027-10-30T23:00:00.4Z"), ["10-31T00:00", "10-31T01:00", "10-31T02:00"]);
        assert_eq!(hourly("2027-03-27T23:30Z"), ["03-28T00:00", "03-28T01:00", "03-28T02:00"]);
    }

    #[test]
    fn refuses_what_is_no_timetable() {
        let field = |cron, zone| Timetable::parse(cron, zone).err().unwrap().field.unwrap();
        for cron in ["", "weekly", "0 3 * *", "61 * * * *", "*/0 * * * *", "0 0 30 2 *", "@reboot"]
        {
            assert_eq!(field(cron, "UTC"), "cron", "{cron}");
        }
        for zone in ["", "Berlin", "+02:00", "Etc/Unknown"] {
            assert_eq!(field("0 3 * * mon", zone), "timezone", "{zone}");
        }
    }
}
