//! Where a matrix has entries, in compressed rows.

/// Each row's columns are sorted and distinct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub width: usize,
    /// Where each row starts among the columns, and then their count.
    pub starts: Vec<usize>,
    pub columns: Vec<usize>,
}

impl Pattern {
    /// A pattern with no rows yet.
    pub fn new(width: usize) -> Self {
        Self {
            width,
            starts: vec![0],
            columns: Vec::new(),
        }
    }

    pub fn end_row(&mut self) {
        self.starts.push(self.columns.len());
    }

    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn row(&self, row: usize) -> &[usize] {
        &self.columns[self.starts[row]..self.starts[row + 1]]
    }

    /// The row and the column of each entry, in order.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.height()).flat_map(|i| self.row(i).iter().map(move |&j| (i, j)))
    }

    /// The position of an entry.
    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        let within = self.row(row).binary_search(&column).ok()?;
        Some(self.starts[row] + within)
    }

    pub fn transposed(&self) -> Self {
        let mut starts = vec![0; self.width + 2];
        self.columns.iter().for_each(|&j| starts[j + 2] += 1);
        (2..starts.len()).for_each(|k| starts[k] += starts[k - 1]);
        let mut columns = vec![0; self.columns.len()];
        self.entries().for_each(|(i, j)| {
            columns[starts[j + 1]] = i;
            starts[j + 1] += 1;
        });
        starts.pop();
        Self {
            width: self.height(),
            starts,
            columns,
        }
    }

    /// A square pattern's union with its transpose, unless that is the pattern itself.
    pub fn symmetrised(&self) -> Option<Self> {
        let transposed = self.transposed();
        if transposed == *self {
            return None;
        }
        let (mut union, mut row) = (Self::new(self.width), Vec::new());
        for i in 0..self.height() {
            row.extend(self.row(i).iter().chain(transposed.row(i)));
            row.sort();
            row.dedup();
            union.columns.append(&mut row);
            union.end_row();
        }
        Some(union)
    }
}
