//! Runs the tutorial's commands, and holds the tables that it shows to what they print.

use super::{assert_near, read, run};
use crate::models::harness::Folder;

#[test]
fn the_tutorial_goes_from_a_csv_file_to_plots() {
    let page = include_str!("../../../docs/tutorial.md").replace('\r', "");
    let (folder, mut checked) = (Folder::new(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (kind, text) = block.split_once('\n').unwrap();
        let (first, rest) = text.split_once('\n').unwrap();
        match kind {
            "ct" | "csv" => _ = folder.write(first.trim_start_matches(['/', '#', ' ']), text),
            "console" => {
                let (status, found, errors) =
                    run(&folder, first.trim_start_matches("$ cotangent "));
                assert_eq!(status, 0, "{errors}");
                // Other processors round differently, and so make other draws.
                let (keys, slack) = match found.get("mean") {
                    Some(_) => (["mean", "sd"], 0.25),
                    None => (["estimate", "standard_error"], 0.005),
                };
                for row in rest.lines().skip(1).take_while(|line| !line.is_empty()) {
                    let cells: Vec<&str> = row.split_whitespace().collect();
                    let shown: [f64; 2] = [1, 2].map(|k| cells[k].parse().unwrap());
                    for (key, expected) in keys.into_iter().zip(shown) {
                        assert_near(&found[key][cells[0]], expected, slack * shown[1]);
                    }
                    checked += 1;
                }
            }
            _ => {}
        }
    }
    assert_eq!(checked, 5);
    assert!(read(&folder, "residuals.svg").contains("<circle"));
    assert!(read(&folder, "posterior.svg").contains("<polyline"));
    assert!(read(&folder, "draws/chain-4.csv").contains(",start,rate,noise\n"));
}
