// Package store puts results on disk: their names, their record, and their
// replacement, whole or not at all.
//
// An input is never overwritten, and a file that is no earlier result of the same input paths
// needs force. A file that gives way is deleted only if it is untouched and can be made again
// from the inputs at hand; any other is moved to a backup.
package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The fixed names in a result's folder.
const (
	ResultName   = "result.json"
	MixturesName = "mixtures.json"
	ReportName   = "report.html"
	StackName    = "layers.tif"
	PyramidName  = "layers.ome.tif"
	OverlayName  = "overlay.png"
)

// Numbered returns a name such as layer-1.png for the index 0.
func Numbered(kind string, index int, extension string) string {
	return fmt.Sprintf("%s-%d%s", kind, index+1, extension)
}

// Stem returns the name of a file without its folder and extension.
func Stem(path string) string {
	name := filepath.Base(path)
	if stem := strings.TrimSuffix(name, filepath.Ext(name)); strings.Trim(stem, ".") != "" {
		return stem
	}
	return name
}

// Beside returns the path of a file that goes with the one at path: a-sharp-report.html for a-sharp.png.
func Beside(path, name string) string { return filepath.Join(filepath.Dir(path), Stem(path)+"-"+name) }

// Relative returns the way from the folder dir to path, with forward slashes, or "" if they are on different drives.
func Relative(dir, path string) string {
	relative, _ := filepath.Rel(resolve(dir), resolve(path))
	return filepath.ToSlash(relative)
}

// Origin identifies a set of input paths as seen from the folder dir, so that it stays the same
// when inputs and results move together. It is a hash, since it travels inside shared images.
func Origin(dir string, inputs []string) string {
	paths := make([]string, len(inputs))
	for i, input := range inputs {
		paths[i] = cmp.Or(Relative(dir, input), resolve(input))
	}
	slices.Sort(paths)
	sum := sha256.Sum256([]byte(strings.Join(paths, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// resolve returns the absolute form of path, with the links followed in the part of it that exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
