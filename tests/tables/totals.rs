//! Rows of totals, and rows that only look like them.

use fitd::table::Base;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::rig::{Dataset, codes, lines, options, read, read_again, read_with, upload};

/// Sales of these many items in each region.
fn regions(sizes: &[usize]) -> Vec<Vec<[i64; 2]>> {
    let mut random = StdRng::seed_from_u64(1);
    let mut sale = |_| [random.random_range(1..9), random.random_range(-2000..90_000)];
    sizes.iter().map(|&size| (0..size).map(&mut sale).collect()).collect()
}

fn line(labels: &str, sales: &[[i64; 2]]) -> String {
    let [units, cents] = [0, 1].map(|column| sales.iter().map(|sale| sale[column]).sum::<i64>());
    // The price is an average, which does not add up.
    format!("{labels},{units},{:.2},{:.2}\n", cents as f64 / 100.0, cents as f64 / units as f64)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Above,
    Below,
    Nowhere,
}

fn with_total(rows: String, total: String, place: Place) -> String {
    match place {
        Place::Above => total + &rows,
        Place::Below => rows + &total,
        Place::Nowhere => rows,
    }
}

/// `labels` are the first two cells of a subtotal and of the grand total. `{}` is the region.
fn report(sizes: &[usize], labels: [&str; 2], [subtotals, total]: [Place; 2]) -> String {
    let regions = regions(sizes);
    let region = |(index, sales): (usize, &Vec<[i64; 2]>)| {
        let item = |(item, &sale)| line(&format!("R{index},item {}", item % 50), &[sale]);
        let subtotal = line(&labels[0].replace("{}", &format!("R{index}")), sales);
        with_total(sales.iter().enumerate().map(item).collect(), subtotal, subtotals)
    };
    let rows = regions.iter().enumerate().map(region).collect();
    let rows = with_total(rows, line(labels[1], &regions.concat()), total);
    format!("region,item,units,amount,price\n{rows}")
}

const WORDS: [&str; 2] = ["{} Total,", "Grand Total,"];
const BLANKS: [&str; 2] = ["{},", ","];
const NAMES: [&str; 2] = ["{},everything", "World,everything"];

#[test]
fn totals_are_left_out_wherever_they_stand_and_whatever_they_say() {
    let (sizes, places) = ([4, 1, 7, 2, 5], [Place::Above, Place::Below, Place::Nowhere]);
    let plain = read(report(&sizes, WORDS, [Place::Nowhere; 2]));
    assert_eq!((plain.table.rows, plain.warnings()), (19, vec![]));
    for labels in [WORDS, BLANKS, NAMES] {
        for places in places.into_iter().flat_map(|one| places.map(|other| [one, other])).take(8) {
            let file = report(&sizes, labels, places);
            let dataset = read(&file);
            assert_eq!(dataset.cells(), plain.cells(), "{file}");
            assert_eq!(dataset.warnings(), ["totals_row"]);
            assert_eq!(read_again(&file, &dataset).cells(), plain.cells(), "{file}");
            let kept = read_with(&file, "totals_row=false");
            assert_eq!(read_again(&file, &kept).table.rows, file.lines().count() - 1);
        }
    }
}

#[test]
fn totals_of_subtotals() {
    let file = "land,town,shop,sold\nA,a,1,310\nA,a,2,127\nA,a,,437\nA,b,1,95\nA,b,2,208\nA,b,,303\nA,,,740\n\
                B,c,1,66\nB,c,2,512\nB,c,,578\nB,,,578\n,,,1318\n";
    assert_eq!(read(file).column("sold"), json!([310, 127, 95, 208, 66, 512]));
}

#[test]
fn a_group_may_lack_its_subtotal_and_a_total_may_be_rounded() {
    let file = "item,cost\nrent,900\ntea,12.4\nmilk,7.3\nSubtotal,19.7\nbus,31.2\ntrain,80.1\ntaxi,15.5\n\
                Subtotal,126.9\nTotal,1046.5\n";
    assert_eq!(read(file).column("cost"), json!([900, 12.4, 7.3, 31.2, 80.1, 15.5]));
}

#[test]
fn further_totals_may_follow_the_one_that_adds_up() {
    let file = "campaign,clicks\na,310\nb,127\nc,95\nTotal: shown,532\nTotal: account,610\nTotal: search,405\n";
    assert_eq!(read(file).column("clicks"), json!([310, 127, 95]));
}

#[test]
fn totals_are_found_across_a_long_file() {
    let (sizes, places) = ([30_000, 20_000], [Place::Below, Place::Above]);
    let file = report(&sizes, BLANKS, places);
    let dataset = upload(file.as_bytes(), "", None, &Default::default()).unwrap();
    assert_eq!((dataset.table.rows, dataset.profile("units").max), (50_000, Some(8.0)));
    let Dataset { table, description, slices } = &dataset;
    let base = Base { table, slices, description, key: None };
    let longer = upload(file.as_bytes(), "", Some(base), &Default::default()).unwrap();
    assert_eq!((longer.table.rows, longer.profile("units").max), (100_000, Some(8.0)));
    let firms = lines("firm,staff", 200_000, |row| format!("F{},{}", row % 90, row % 7));
    assert_eq!(read(firms + "Total,100000\n").table.rows, 200_001);
}

#[test]
fn a_label_leaves_no_trace_in_the_types() {
    let dataset = read("year,n\n2021,10\n2022,20\nTotal,30\n");
    assert_eq!(dataset.cells(), json!([["year", "n"], [2021, 10], [2022, 20]]));
    let typed = read_with("year,n\nTotal,30\n2021,10\n2022,20\n", "types=year:number");
    assert_eq!(typed.cells(), dataset.cells());
    let beside = read("day,users\n,41,Grand total\n2024-01-01,30\n2024-01-02,25\n");
    assert_eq!((beside.column("users"), beside.warnings()), (json!([30, 25]), vec!["totals_row"]));
    assert_eq!(read_with("a,b\n1,2\n3,4\n5,9\n", "totals_row=true").table.rows, 2);
}

#[test]
fn what_adds_up_by_chance_or_by_design_stays() {
    let series = |values: &[u64]| lines("n", values.len(), |row| values[row].to_string());
    let fibonacci = std::iter::successors(Some((1, 1)), |&(a, b)| Some((b, a + b)));
    for file in [
        "firm,sales\nShell,380\nBP,240\nTotal,263\n".to_owned(),
        "firm,listed,fines\nTotal,1,0\nShell,1,0\nBP,0,0\n".to_owned(),
        "firm,wells,sales\nShell,5,380.2\nBP,3,240.1\nTotal,8,263.5\n".to_owned(),
        "a,b\n1,10\n2,20\n3,30\n".to_owned(),
        series(&[5, 95, 100].repeat(20)),
        series(&Vec::from_iter((0..30).map(|power| 1 << power))),
        series(&Vec::from_iter(fibonacci.take(30).map(|pair| pair.0))),
        series(&Vec::from_iter((0..60).map(|row| (1000 + 37 * (row / 3)) * (row % 3 + 1)))),
        series(&Vec::from_iter((0..60).map(|row| 1000 + 37 * (row / 2)))),
    ] {
        assert_eq!(read(&file).table.rows, file.lines().count() - 1, "{file}");
    }
}

#[test]
fn random_tables_keep_their_rows() {
    let mut random = StdRng::seed_from_u64(1);
    for trial in 0..1500 {
        let (rows, width) = (3 + trial % 14, 1 + trial % 3);
        let mut cell = |_| {
            let uniform: f64 = random.random_range(0.001..1.0);
            let values = [2.0 * uniform, 10.0 * uniform, 1.0 / uniform, 40.0 * uniform - 20.0];
            format!(",{}", values[trial % 4].floor())
        };
        let mut file = ["name", ",a", ",b", ",c"][..=width].concat();
        for row in 0..rows {
            file += &format!("\nn{row}{}", String::from_iter((0..width).map(&mut cell)));
        }
        assert_eq!(read(&file).table.rows, rows, "{file}");
    }
}

#[test]
fn a_row_to_predict_is_dropped_only_on_request() {
    let file = report(&[4, 5], WORDS, [Place::Below; 2]);
    let reader = read(&file).reader(&["units", "amount"]);
    let limits = Default::default();
    let (table, warnings) = reader.read(file.as_bytes(), &options(""), &limits).unwrap();
    assert_eq!(table.rows, 12, "{warnings:?}");
    let last = "item,units,amount\na,2,10\nb,3,25\nTotal,5,35\n".as_bytes();
    let (table, warnings) = reader.read(last, &options(""), &limits).unwrap();
    assert_eq!((table.rows, codes(&warnings)), (3, vec!["totals_row_kept"]));
    assert_eq!(reader.read(last, &options("totals_row=true"), &limits).unwrap().0.rows, 2);
    let evaluated = reader.for_evaluation().read(file.as_bytes(), &options(""), &limits);
    assert_eq!(evaluated.unwrap().0.rows, 9);
}

#[test]
fn added_rows_lose_their_totals() {
    let base = upload(b"day,n\n2024-01-01,4\n", "", None, &Default::default()).unwrap();
    let week = "day,n\n2024-01-02,17\n2024-01-03,25\nTotal,42\n";
    let base = Base {
        table: &base.table,
        slices: &base.slices,
        description: &base.description,
        key: None,
    };
    let dataset = upload(week.as_bytes(), "", Some(base), &Default::default()).unwrap();
    assert_eq!(dataset.column("n"), json!([4, 17, 25]));
}
