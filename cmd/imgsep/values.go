package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// parsed is a flag whose text is checked and converted as the command line is read.
type parsed struct {
	text  string
	parse func(text string) error
}

func (p *parsed) String() string { return p.text }
func (p *parsed) Type() string   { return "value" }

func (p *parsed) Set(text string) error {
	p.text = text
	return p.parse(text)
}

// define adds a flag whose value parse stores in target.
func define[T any](flags *pflag.FlagSet, target *T, name string, parse func(string) (T, error), usage string) {
	flags.Var(&parsed{parse: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}, name, usage)
}

// oneOf returns the parser of one of choices, in any case.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("choose one of %s", strings.Join(names(choices), ", "))
	}
}

func names[T ~string](choices []T) []string {
	all := make([]string, len(choices))
	for i, choice := range choices {
		all[i] = string(choice)
	}
	return all
}

// between returns the parser of a number from least to most.
func between[T int | int64 | float64](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err == nil && v >= float64(least) && v <= float64(most) && float64(T(v)) == v {
			return T(v), nil
		}
		kind := "a number"
		if _, fractional := any(least).(float64); !fractional {
			kind = "a whole number"
		}
		return 0, fmt.Errorf("give %s from %v to %v", kind, least, most)
	}
}

// optional turns a parser into one for a setting whose absence differs from zero.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		v, err := parse(text)
		return &v, err
	}
}

// parseNumbers reads finite numbers that commas or spaces part.
func parseNumbers(text string) ([]float64, error) {
	var numbers []float64
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		v, err := strconv.ParseFloat(field, 64)
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%q is not a finite number", field)
		}
		numbers = append(numbers, v)
	}
	return numbers, nil
}

// parseMatrix reads rows that semicolons part, or that stand in brackets as in result.json and NumPy.
func parseMatrix(text string) ([][]float64, error) {
	var matrix [][]float64
	text = strings.NewReplacer("[", "", "]", ";").Replace(text)
	for line := range strings.SplitSeq(strings.TrimRight(text, "; \t\r\n"), ";") {
		row, err := parseNumbers(line)
		if err != nil {
			return nil, err
		}
		if len(row) == 0 || (len(matrix) > 0 && len(row) != len(matrix[0])) {
			return nil, errors.New(`give rows of equal length, in quotes, as in "0.7,0.3;0.4,0.6"`)
		}
		matrix = append(matrix, row)
	}
	return matrix, nil
}
