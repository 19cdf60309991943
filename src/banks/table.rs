//! The profile as text.

use std::fmt;

use super::{Profile, Row};

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.remarks().iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        for (index, kernel) in self.kernels.iter().enumerate() {
            writeln!(f, "{}{}: {}", if index == 0 { "" } else { "\n" }, kernel.name, kernel.launch_in_words())?;
            for array in &kernel.arrays {
                writeln!(f, "  {}: {}", array.name, array.in_words())?;
                let rows = [Row::HEADINGS.map(str::to_owned)].into_iter().chain(array.rows().map(|row| row.cells()));
                let rows = Vec::from_iter(rows);
                let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
                let [a, b, c, d, e] = std::array::from_fn(width);
                for [line, access, copies, degree, cycles] in &rows {
                    writeln!(f, "    {line:a$}  {access:b$}  {copies:>c$}  {degree:>d$}  {cycles:>e$}")?;
                }
            }
        }
        Ok(())
    }
}
