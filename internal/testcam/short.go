package testcam

import "testing"

// SkipIfShort leaves a test of many fits out of the short run, which the race detector slows tenfold.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("long")
	}
}
