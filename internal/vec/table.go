package vec

// TableSteps is the number of intervals in a Table.
const TableSteps = 1 << 12

// Table samples a function from 0 to one step beyond 1.
type Table [TableSteps + 2]float32

// Tabulate returns the table of f.
func Tabulate(f func(float64) float64) *Table {
	t := new(Table)
	for i := range t {
		t[i] = float32(f(float64(i) / TableSteps))
	}
	return t
}

// At returns the function at v, which is from 0 to 1, interpolated linearly.
func (t *Table) At(v float32) float32 {
	at := v * TableSteps
	i := min(uint(int(at)), TableSteps)
	return t[i] + (at-float32(int(i)))*(t[i+1]-t[i])
}
