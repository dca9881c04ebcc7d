//! Delimited text: dialects, encodings, and what stands around the table.

use fitd::table::{ColumnType, Input, InputReader};
use serde_json::json;

use crate::rig::{cells, lines, read, read_with, refusal, try_read};

const PLAIN: &str = "town,size,price\nKöln,1.5,10\nBern,2.5,20\nOslo,4,35\n";

#[track_caller]
fn reads_as_plain(file: impl AsRef<[u8]>, warnings: &[&str]) {
    let (dataset, text) = (read(&file), String::from_utf8_lossy(file.as_ref()));
    assert_eq!(
        (dataset.cells(), &dataset.warnings()[..]),
        (read(PLAIN).cells(), warnings),
        "{text}"
    );
}

#[test]
fn any_delimiter_and_line_end() {
    let rows =
        json!([["town", "size", "price"], ["Köln", 1.5, 10], ["Bern", 2.5, 20], ["Oslo", 4, 35]]);
    assert_eq!(read(PLAIN).cells(), rows);
    for delimiter in [";", "\t", "|", "   ", ", ", " ; ", " | "] {
        for end in ["\n", "\r\n", "\r", "\r\r\n"] {
            reads_as_plain(PLAIN.replace(',', delimiter).replace('\n', end), &[]);
        }
    }
    reads_as_plain(PLAIN.replace(',', ";").replace('.', ","), &[]);
    reads_as_plain(PLAIN.replace('\n', ",,\n"), &[]);
    reads_as_plain(format!("sep=,\n{PLAIN}\u{1a}"), &[]);
}

#[test]
fn spaces_separate_only_where_nothing_else_does() {
    let reviews =
        lines("stars,title,review", 200, |row| format!("{row},\"a b c\",\"so, d e f g h\""));
    for above in ["", "Reviews\n\n"] {
        assert_eq!(
            read(format!("{above}{reviews}")).cells()[0],
            json!(["stars", "title", "review"])
        );
    }
    assert_eq!(
        read("name\tn\nLee, Ann\t1\nRoe, Jo\t2\n").column("name"),
        json!(["Lee, Ann", "Roe, Jo"])
    );
    assert_eq!(
        read("town size\nBern 1,5\nOslo 2,5\nRome 3,5\n").column("size"),
        json!([1.5, 2.5, 3.5])
    );
    assert_eq!(read("1,5 2,5\n3,5 4,5\n").column("c2"), json!([2.5, 4.5]));
}

#[test]
fn any_encoding() {
    let utf16 = || "\u{feff}".encode_utf16().chain(PLAIN.encode_utf16());
    reads_as_plain(format!("\u{feff}{PLAIN}"), &[]);
    reads_as_plain(utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &[]);
    reads_as_plain(utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), &[]);
    reads_as_plain(encoding_rs::WINDOWS_1252.encode(PLAIN).0, &[]);
    let chinese = read(encoding_rs::GBK.encode("城市,房屋面积\n北京,80\n上海,95\n广州,70\n").0);
    assert_eq!(chinese.column("城市"), json!(["北京", "上海", "广州"]));
    let late = ["town,n\n".as_bytes(), &b"Bern,1\n".repeat(200_000), b"Z\xfcrich,2\n"].concat();
    assert_eq!(
        read(late).table.objects(200_000..200_001, &Default::default())[0]["town"],
        "Zürich"
    );
    assert_eq!(read_with(b"a,b\n\xe4,1\n", "encoding=windows-1251").column("a"), json!(["д"]));
}

#[test]
fn what_stands_above_the_table_is_left_out_and_reported() {
    for above in [
        "Prices\n\n",
        "Prices,,\n,,\n",
        "Prices, by town\nMade on 2024-01-31\n\n",
        "Author,Nobody\nRows,3\n\n",
        "# made up\n# for a test\n",
        ",Measures,\n",
    ] {
        reads_as_plain(format!("{above}{PLAIN}"), &["rows_above_table"]);
    }
    reads_as_plain(PLAIN.replacen('\n', "\n,m2,EUR\n", 1), &["units_row"]);
    assert_eq!(read_with(format!("1,2,3\n{PLAIN}"), "skip_rows=1").cells(), read(PLAIN).cells());
}

#[test]
fn what_stands_below_or_inside_the_table_is_left_out_and_reported() {
    reads_as_plain(format!("{PLAIN}Total,8,65\n"), &["totals_row"]);
    reads_as_plain(format!("{PLAIN}\nSource: made up\n* estimated\n"), &["rows_below_table"]);
    reads_as_plain(format!("{PLAIN},,\n,,\n"), &["empty_rows"]);
    reads_as_plain(PLAIN.replace("Bern", "town,size,price\nBern"), &["repeated_header"]);
    assert_eq!(read_with(format!("{PLAIN}Total,8,65\n"), "totals_row=false").table.rows, 4);
    // A company, and a town that has nothing but its name.
    assert_eq!(read(format!("{PLAIN}Total,3,12\nNew York,,\n")).table.rows, 5);
}

#[test]
fn tables_that_were_drawn_as_text() {
    let barred: Vec<String> = PLAIN.lines().map(|line| line.replace(',', " | ")).collect();
    let (header, rows) = (&barred[0], barred[1..].join("\n"));
    reads_as_plain(
        format!("{header}\n-----+------+------\n{rows}\n(3 rows)\n"),
        &["rows_below_table"],
    );
    reads_as_plain(
        format!("| {header} |\n|---|--:|--:|\n| {} |\n", rows.replace('\n', " |\n| ")),
        &[],
    );
    reads_as_plain(PLAIN.replacen('\n', "\n----  ----  -----\n", 1).replace(',', "  "), &[]);
}

#[test]
fn names_are_found_made_up_and_made_different() {
    assert_eq!(read("1,2\n3,4\n").cells(), json!([["c1", "c2"], [1, 2], [3, 4]]));
    assert_eq!(read("ham,1\nspam,2\n").table.rows, 2);
    assert_eq!(read("a,a,,\n1,2,3,\n").cells(), json!([["a", "a_2", "c3"], [1, 2, 3]]));
    assert_eq!(
        read("town,2023,2024\nBern,5,6\nOslo,7,8\n").cells()[0],
        json!(["town", "2023", "2024"])
    );
    assert_eq!(read("# x y\n1 2\n3 4\n").cells()[0], json!(["x", "y"]));
    assert_eq!(
        read("\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n\"c\" 5 6\n").cells()[0],
        json!(["c1", "x", "y"])
    );
    assert_eq!(read("   x  y\n0  1  2\n1  3  4\n2  5  6\n").column("x"), json!([1, 3, 5]));
    assert_eq!(read_with("1,2\n3,4\n", "header=true").cells(), json!([["1", "2"], [3, 4]]));
}

#[test]
fn a_list_of_words_keeps_its_first() {
    const LIST: &str = "World\nSports\nBusiness\nSci/Tech\n";
    let list = read(LIST);
    assert_eq!(list.column("c1"), json!(["World", "Sports", "Business", "Sci/Tech"]));
    assert_eq!(
        (list.description.read_as.header, list.warnings()),
        (Some(false), vec!["no_header"])
    );
    assert_eq!(read_with(LIST, "header=true").table.rows, 3);
    for name in ["topic", "TOPIC", "News topic", "Classes"] {
        let named = read(format!("{name}\n{LIST}"));
        assert_eq!((named.column(name), named.warnings()), (list.column("c1"), vec![]));
    }
}

#[test]
fn a_stray_quote_swallows_no_row() {
    let messages =
        read("ham\t\"Hello there\nspam\tWin \"now\" ok\nham\t\"Bye\" she said\nham\tok\n");
    assert_eq!(
        messages.column("c2"),
        json!(["\"Hello there", "Win \"now\" ok", "\"Bye\" she said", "ok"])
    );
    let sayings = read("ham\tsay \"a\"\nham\tor \"b\"\nspam\t\"All quoted\"\n");
    assert_eq!(sayings.column("c2")[2], "\"All quoted\"");
    assert_eq!(read("a,b\n5\" nail,1\n6\" nail,2\n").column("a"), json!(["5\" nail", "6\" nail"]));
    assert_eq!(
        read("a,b\n\"say \\\"hi\\\", twice\",1\n").column("a"),
        json!(["say \"hi\", twice"])
    );
}

#[test]
fn text_that_is_wrapped_in_a_formula_is_unwrapped() {
    let file = "\"=\"\"zip\"\"\",n,note\n=\"01067\",=\"2.5\",=A1\n\"=\"\"80331\"\"\",=\"\",x\n";
    let dataset = read(file);
    assert_eq!(
        dataset.cells(),
        json!([["zip", "n", "note"], ["01067", 2.5, "=A1"], ["80331", null, "x"]])
    );
    // A model of format 1 has learnt its levels with their formulas.
    let input = Input { name: "zip".into(), kind: ColumnType::Category };
    let reader = InputReader::new(&[input], &Default::default());
    let rows = reader.read(b"zip,n\n=\"01067\",1\n", &Default::default(), &Default::default());
    assert_eq!(cells(&rows.unwrap().0)[1], json!(["=\"01067\""]));
}

#[test]
fn uneven_rows_are_reported_or_refused() {
    assert_eq!(read(PLAIN.replace(",20", "")).warnings(), ["short_rows"]);
    assert_eq!(refusal(try_read(PLAIN.replace("Bern", "Bern,BE"), ""), "4 fields").row, Some(2));
    refusal(try_read("\"a\",\"b\"\n\"x\",\"y\"\n\"z\",\"cut of", ""), "cut off");
    refusal(try_read("a,b\n", ""), "no rows");
}
