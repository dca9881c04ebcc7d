//! What a column's name suggests about its cells.

use super::{
    cells::{DurationForm, TimeNumber},
    names::fold,
};

/// The words of `orderDate`, `order_date` or `ORDER DATE`, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in name.chars() {
        if letter.is_uppercase() && last.is_lowercase() || letter.is_numeric() != last.is_numeric()
        {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        last = letter;
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Whether one of `words` is in `list`, which has spaces between its entries.
fn has_any(words: &[String], list: &str) -> bool {
    list.split(' ').any(|entry| words.iter().any(|word| word == entry))
}

const PERIODS: &str = "day days week weeks month months quarter quarters qtr year years period \
                       jour semaine mois tag woche monat quartal jahr dia día semana mes año 日 周 月 月份 季度 年 年份";

/// Whether a name is like `month`, `week_no` or `t`: a count of time, and nothing else.
pub fn is_named_like_time_step(name: &str) -> bool {
    let mut words = words(name);
    words.retain(|word| {
        !has_any(std::slice::from_ref(word), "id no nr num number idx index key of")
    });
    let is_step = |word: &String| {
        let word = std::slice::from_ref(word);
        has_any(word, PERIODS)
            || has_any(
                word,
                "t time date timestep step tick trend hour hours minute minutes second seconds 时间",
            )
    };
    !words.is_empty() && words.iter().all(is_step)
}

/// Whether a column that counts 1, 2, 3, … under this name counts time, as `study_day` does.
pub fn may_count_time(name: &str) -> bool {
    let words = words(name);
    is_named_like_time_step(name) || has_any(&words, PERIODS) || has_any(&words, "time hour hours")
}

/// The kinds of number that may be times in a column of this name, with none above `greatest`.
pub fn times_named_by(name: &str, greatest: f64) -> Vec<TimeNumber> {
    use TimeNumber::{CompactDate, CompactMonth, Epoch, SerialDay};
    let words = words(name);
    let is_amount =
        has_any(&words, "per by count total sum amount duration elapsed latency response cpu wait")
            || words.len() > 2 && words.ends_with(&["to".to_owned(), "date".to_owned()]);
    // Words such as `orderdate` are often written as one.
    let ends_in_date = |word: &String| {
        word.ends_with("date")
            && !["update", "idate", "mandate"].iter().any(|end| word.ends_with(end))
            || word.ends_with("datum")
    };
    let is_date = words.iter().any(ends_in_date)
        || has_any(&words, "dt ds dob datetime datekey birthday fecha ymd yyyymmdd")
        || name.contains("日期")
        || words.len() == 1 && has_any(&words, "day week month period");
    let is_event = has_any(&words, "timestamp created updated modified")
        || matches!(&words[..], [.., verb, last] if last == "at" || last == "on" && verb.ends_with("ed"));
    let is_stamp = is_event
        || has_any(&words, "time ts epoch unix unixtime utc zeit")
        || name.contains("时间");
    let is_period = has_any(&words, PERIODS) || has_any(&words, "ym yyyymm yearmonth 年月");
    // A second of `time_ns` is 10^9, which as seconds would be the year 2001.
    let is_fine_duration = has_any(&words, "ns us µs ms nanos micros millis") && greatest < 1e11;
    let kinds = [
        (CompactDate, is_date || is_stamp || is_period),
        // In `week`, 202407 is not July.
        (
            CompactMonth,
            (is_date || is_stamp || is_period)
                && !has_any(&words, "week weeks wk quarter qtr woche"),
        ),
        (SerialDay, (is_date || is_event) && !has_any(&words, "id key")),
        (Epoch, (is_date || is_stamp) && !is_fine_duration && !has_any(&words, "id")),
    ];
    kinds
        .into_iter()
        .filter(|&(_, is_named)| is_named && !is_amount)
        .map(|(kind, _)| kind)
        .collect()
}

/// What the name says that `5:30` is.
pub fn duration_form_in(name: &str) -> Option<DurationForm> {
    let words = words(name);
    if has_any(&words, "h hh hhmm hr hrs hour hours") {
        return Some(DurationForm::HoursAndMinutes);
    }
    has_any(&words, "ss mmss min mins minutes pace lap").then_some(DurationForm::MinutesAndSeconds)
}

/// Whether digits under this name are labels, as those of `zip` and `area_code` are.
pub fn is_named_like_code(name: &str) -> bool {
    has_any(&words(name), "code zip zipcode postcode postal plz fips sku phone account")
}

/// Whether whole numbers under this name are classes, as those of `Cover_Type` are.
pub fn is_named_like_class(name: &str) -> bool {
    let words = words(name);
    let classes = "class type kind category species digit letter code zip id group cluster segment \
                   status klasse classe clase 类别";
    words.last().is_some_and(|last| has_any(std::slice::from_ref(last), classes))
}

/// Whether whole numbers under this name count, measure or rank something.
pub fn is_named_like_quantity(name: &str) -> bool {
    let quantities = "count counts cnt num number quantity qty total amount price cost fare sales \
                      units age size rating ratings stars score quality rank hours minutes anzahl";
    has_any(&words(name), quantities) || has_any(&words(name), "days weeks months years")
}

/// Whether numbers under this name add up over time, as sales do.
pub fn is_named_like_amount(name: &str) -> bool {
    let amounts = "count counts cnt num quantity qty total amount sales sale sold units orders revenue \
                   turnover income spend spent cost costs profit value volume demand shipped bookings \
                   visits visitors views clicks calls tickets requests trips rides passengers \
                   customers transactions signups downloads cases kwh usage consumption anzahl menge \
                   umsatz absatz betrag ventes quantité montant ventas cantidad importe 销量 数量 金额";
    has_any(&words(name), amounts)
}

/// Whether numbers under this name are a level that does not add up, as a price is.
pub fn is_named_like_level(name: &str) -> bool {
    let levels = "price rate ratio percent percentage pct share avg average mean median per index \
                  temperature temp humidity pressure speed score rating latency preis prix precio 价格";
    let words = words(name);
    (has_any(&words, levels) || name.contains('%')) && !has_any(&words, "total sum extended")
}

/// Whether numbers under this name stand at a moment, as a balance does.
pub fn is_named_like_stock(name: &str) -> bool {
    has_any(
        &words(name),
        "balance stock inventory onhand headcount close closing cumulative bestand saldo 库存 余额",
    )
}

/// Whether a date under this name says when its row happened, as `date` and `sale_date` do.
pub fn is_named_like_event(name: &str) -> bool {
    let events =
        "order sale sold transaction invoice event visit snapshot timestamp observed report";
    is_named_like_time_step(name) || has_any(&words(name), events)
}

pub fn is_named_like_birth(name: &str) -> bool {
    let lower = name.to_lowercase();
    ["birth", "geburt", "naissance", "nacimiento", "nascita", "出生", "生日"]
        .iter()
        .any(|part| lower.contains(part))
        || has_any(&words(name), "dob born bday")
}

/// Whether a date under this name belongs to a person or thing, and not to the row's moment.
pub fn is_named_like_lifelong_date(name: &str) -> bool {
    is_named_like_birth(name)
        || name.to_lowercase().contains("expir")
        || has_any(&words(name), "hire hired founded built since")
}

/// Whether this is what pandas calls an index without a name.
pub fn is_named_like_frame_index(name: &str) -> bool {
    name == "Unnamed: 0" || name.starts_with("__index_level_")
}

const USERS_AND_ITEMS: &str = "client member visitor account session product article movie video \
                               book song track artist";

/// As [`is_named_like_user_or_item`], but also for `product` or `session`, which may hold amounts.
pub fn may_name_user_or_item(name: &str) -> bool {
    is_named_like_user_or_item(name)
        || matches!(&words(name)[..], whole @ [_] if has_any(whole, USERS_AND_ITEMS))
}

/// Whether a name is like `user`, `sku` or `movieId`: the ids of people, or of what they choose.
pub fn is_named_like_user_or_item(name: &str) -> bool {
    const ALONE: &str = "user userid username customer customerid item itemid sku asin isbn";
    match &words(name)[..] {
        whole @ [_] => has_any(whole, ALONE),
        both @ [_, last] => {
            last == "id" && (has_any(both, ALONE) || has_any(both, USERS_AND_ITEMS))
        }
        _ => false,
    }
}

/// Whether a name is like `id`, `PassengerId`, `order_no` or `Unnamed: 0`.
pub fn is_named_like_id(name: &str) -> bool {
    const WHOLE: [&str; 13] = [
        "#",
        "no",
        "nr",
        "row",
        "rownames",
        "rownum",
        "rownumber",
        "index",
        "idx",
        "key",
        "serial",
        "unnamed:0",
        "indexlevel0",
    ];
    const LAST_WORDS: [&str; 7] = ["id", "uuid", "guid", "no", "nr", "number", "key"];
    const ENDINGS: [&str; 5] = ["Id", "ID", "编号", "序号", "学号"];
    let lower = name.to_lowercase();
    let words = || lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_shouted_word = name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_id = WHOLE.contains(&fold(name).as_str())
        || words().next() == Some("id")
        || words().next_back().is_some_and(|word| LAST_WORDS.contains(&word))
        || !is_shouted_word && ENDINGS.iter().any(|ending| name.ends_with(ending))
        || ["userid", "customerid", "orderid", "rowid"].contains(&lower.as_str());
    is_id && !is_named_like_time_step(name)
}
