//! The README's picture is real output.

use crate::prelude::*;

const COLUMNS: usize = 104;
const INDENT: usize = 10;

/// Each character with the colour that the escape sequences give it, wrapped as a terminal would.
fn cells(output: &str) -> Vec<Vec<(char, &'static str)>> {
    let mut rows = Vec::new();
    for line in output.lines() {
        let (mut row, mut style) = (Vec::new(), "plain");
        for (place, piece) in line.split('\u{1b}').enumerate() {
            let (code, text) =
                if place == 0 { ("", piece) } else { piece.split_once('m').unwrap() };
            style = match code {
                "[1" => "bold",
                "[31" => "red",
                "[32" => "green",
                "[34" => "blue",
                _ => "plain",
            };
            row.extend(text.chars().map(|c| (c, style)));
        }
        assert_eq!(style, "plain", "a style was left on");
        while row.len() > COLUMNS {
            let space = row[..COLUMNS].iter().rposition(|(c, _)| *c == ' ');
            let rest = row.split_off(space.filter(|space| *space > INDENT).unwrap_or(COLUMNS));
            rows.push(std::mem::replace(&mut row, [vec![(' ', "plain"); INDENT], rest].concat()));
        }
        rows.push(row);
    }
    rows
}

fn svg(output: &str) -> String {
    let rows = cells(output);
    let span = |run: &[(char, &str)]| {
        let text: String = run.iter().map(|(c, _)| c).collect();
        format!(
            "<tspan class=\"{}\">{}</tspan>",
            run[0].1,
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        )
    };
    let line = |(number, row): (usize, &Vec<(char, &str)>)| {
        format!(
            "<text x=\"12\" y=\"{}\" xml:space=\"preserve\">{}</text>\n",
            26 + 19 * number,
            row.chunk_by(|a, b| a.1 == b.1).map(span).collect::<String>()
        )
    };
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"13\">\n\
         <style>tspan {{ fill: #ddd; font-weight: bold }} .plain {{ font-weight: normal }} .red {{ fill: #f66 }} .green {{ fill: #6d6 }} .blue {{ fill: #6af }}</style>\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#1b1b1f\"/>\n{}</svg>\n",
        8 * COLUMNS + 24,
        19 * rows.len() + 22,
        rows.iter().enumerate().map(line).collect::<String>()
    )
}

#[test]
fn the_generated_picture_is_current() {
    let sandbox = Sandbox::new();
    let lib = sandbox.venv(".venv", &[NVRTC_13]).join(SITE).join("nvidia/cu13/lib");
    fs::create_dir_all(sandbox.path("target/release")).unwrap();
    let link_arguments =
        format!("-Clink-args={} {}", text(&lib.join("libnvrtc.so.13")), runpath(&lib));
    let mut rustc = sandbox.command("rustc");
    rustc.arg(fixture("programs/nvrtc.rs")).args(["--edition=2024", "-otarget/release/app"]);
    rustc.arg(link_arguments).run().ok();

    let output =
        sandbox.cudalink(&["audit", "target/release/app", "--color=always"]).exits(1).stdout;
    // The finding alone, less its list of this distribution's system directories.
    let finding =
        output.split("\n\n").next().unwrap().lines().filter(|line| !line.contains("ld.so.cache"));
    assert_file_is_current(
        "docs/audit.svg",
        &svg(&format!(
            "$ cargo cudalink audit target/release/app\n{}",
            finding.collect::<Vec<_>>().join("\n")
        )),
    );
}
