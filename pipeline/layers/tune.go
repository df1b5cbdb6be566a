package layers

import (
	"fmt"
	"os"
	"strconv"
)

func tune(name string, v float64) float64 {
	if f, err := strconv.ParseFloat(os.Getenv("T_"+name), 64); err == nil {
		return f
	}
	return v
}

func debug(format string, args ...any) {
	if os.Getenv("T_debug") != "" {
		fmt.Printf(format+"\n", args...)
	}
}
