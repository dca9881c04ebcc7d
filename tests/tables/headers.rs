//! Headers of several rows.

use serde_json::{Value, json};

use crate::rig::{cells, lines, read, read_again, read_with, refusal, try_read};

fn sales(header: &str) -> String {
    lines(header, 12, |row| format!("2024-03-{:02},{}.5,7,{},9", row + 1, row % 5, 30 + row % 4))
}

fn survey(header: &str) -> String {
    lines(header, 24, |row| format!("R{row}x,{},{}", 20 + row * 7 % 31, ["Yes", "No"][row % 2]))
}

/// Also checks that `read_as` gives the same table, and that the file can be predicted.
#[track_caller]
fn assert_names(file: &str, rows: usize, names: Value) {
    let dataset = read(file);
    assert_eq!((&dataset.cells()[0], dataset.table.rows), (&names, rows), "{file}");
    assert_eq!(read_again(file, &dataset).cells(), dataset.cells(), "{file}");
    let inputs: Vec<&str> = names.as_array().unwrap().iter().flat_map(Value::as_str).collect();
    let body: Vec<&str> = file.lines().skip(file.lines().count() - rows).collect();
    let flat = format!("{}\n{}", inputs.join(","), body.join("\n"));
    for file in [file, &flat] {
        let read =
            dataset.reader(&inputs).read(file.as_bytes(), &Default::default(), &Default::default());
        assert_eq!(cells(&read.unwrap().0), dataset.cells(), "{file}");
    }
}

#[test]
fn groups_and_names_are_joined() {
    let names = json!(["day", "North sold", "North lost", "South sold", "South lost"]);
    for header in [
        ",North,,South,\nday,sold,lost,sold,lost",
        "day,North,,South,\n,sold,lost,sold,lost",
        "day,North,North,South,South\nday,sold,lost,sold,lost",
        "Sales report,,,,\n,North,,South,\nday,sold,lost,sold,lost",
        ",North,North,South,South\n,sold,lost,sold,lost\nday,,,,",
        "region,North,North,South,South\nmeasure,sold,lost,sold,lost\nday,,,,",
    ] {
        assert_names(&sales(header), 12, names.clone());
    }
    let by_year = json!(["day", "2023 in", "2023 out", "2024 in", "2024 out"]);
    assert_names(&sales(",2023,,2024,\nday,in,out,in,out"), 12, by_year.clone());
    assert_names(&sales("day,2023,2023,2024,2024\n,in,out,in,out"), 12, by_year);
    let by_kind = json!(["day", "in 2023", "in 2024", "out 2023", "out 2024"]);
    assert_names(&sales(",in,in,out,out\nday,2023,2024,2023,2024"), 12, by_kind);
    let by_month = json!(["day", "in 1", "in 2", "out 1", "out 2"]);
    assert_names(&sales(",in,in,out,out\nmonth,1,2,1,2\nday,,,,"), 12, by_month);
    let deep = json!(["day", "A x min", "A x max", "B x min", "B y min"]);
    assert_names(&sales(",A,,B,\n,x,,x,y\nday,min,max,min,min"), 12, deep);
}

#[test]
fn rows_that_only_describe_are_skipped() {
    for header in [
        "Price,Close,High,Low,Open\nTicker,ACME,ACME,ACME,ACME\nDate,,,,",
        "Ticker,ACME,ACME,ACME,ACME\nPrice,Close,High,Low,Open\nDate,,,,",
        "Date,Close,High,Low,Open\n20d,14n,15s,14n,14n",
        "Date,Close,High,Low,Open\ndate,float,int,int,int",
        "Date,Close,High,Low,Open\nTS,EUR,EUR,EUR,EUR\n,Smp,Max,Min,Smp",
        "LOG5,site 1,unit 7,1.2,main,hourly,55\nDate,Close,High,Low,Open\nTS,V,V,C,C\n,Smp,Max,Min,Smp",
    ] {
        assert_names(&sales(header), 12, json!(["Date", "Close", "High", "Low", "Open"]));
    }
    let questions = "id,Q1,Q2\nResponse,How old are you?,Would you buy again?";
    let tags = r#""{""key"":""id""}","{""key"":""1""}","{""key"":""2""}""#;
    for header in [
        questions.to_owned(),
        "id,Q1,Q2\n#id,#age,#again".to_owned(),
        format!("{questions}\n{tags}"),
    ] {
        assert_names(&survey(&header), 24, json!(["id", "Q1", "Q2"]));
    }
    let file = survey(&format!("{questions}\n{tags}"));
    for line_end in [",\n", "\r\r\n", ",checked\n"] {
        let file = file.replace('\n', line_end);
        let dataset = read(&file);
        assert_eq!(dataset.column("Q1"), read(survey("id,Q1,Q2")).column("Q1"), "{file}");
        assert_eq!(read_again(&file, &dataset).cells(), dataset.cells());
    }
    assert_eq!(read(survey(questions)).warnings(), ["header_rows"]);
}

#[test]
fn files_that_were_joined_lose_each_row_of_their_headers() {
    for header in ["day,a,b,c,d\n,kg,kg,m,m", "day,North,,South,\n,sold,lost,sold,lost"] {
        assert_eq!(read(sales(header).repeat(2)).table.rows, 24, "{header}");
    }
}

#[test]
fn a_first_row_with_slips_is_still_data() {
    for first in ["Rx,unsure,Yes", "Rx,unsure,Maybe", "Rx,,", "Rx,>90,Maybe"] {
        assert_eq!(read(survey(&format!("id,age,again\n{first}"))).table.rows, 25, "{first}");
    }
    for first in ["<0.5,<0.1", "1.2K,70.1 b"] {
        assert_eq!(
            read(lines(&format!("a,b\n{first}"), 20, |row| format!("{row},5"))).table.rows,
            21
        );
    }
    assert_eq!(
        read(lines("01:40:19,3K", 20, |row| format!("01:{row:02}:00,{row}K"))).table.rows,
        21
    );
    let marks = lines("pupil,maths,art\nBo,absent,absent", 20, |row| format!("P{row},{row},5"));
    assert_eq!(read(marks).table.rows, 21);
}

#[test]
fn header_rows_overrides_the_guess() {
    let grouped = sales(",North,,South,\nday,sold,lost,sold,lost");
    let one = read_with(&grouped, "header_rows=1");
    assert_eq!(one.cells()[0], json!(["day", "sold", "lost", "sold_2", "lost_2"]));
    assert_eq!(read_again(&grouped, &one).cells(), one.cells());
    assert_eq!(read_with(&grouped, "header_rows=2").cells(), read(&grouped).cells());
    let coded = read_with("dose,dose\n1,2\n0.5,0.7\n0.6,0.9\n", "header_rows=2");
    assert_eq!(coded.cells(), json!([["dose 1", "dose 2"], [0.5, 0.7], [0.6, 0.9]]));
    assert_eq!(read_with("a,b\nc,d\n", "header_rows=0").table.rows, 2);
    refusal(try_read("a,b\n1,2\n", "header_rows=5"), "no rows");
    refusal(try_read("a,b\n1,2\n", "header_rows=500"), "at most 10");
}
