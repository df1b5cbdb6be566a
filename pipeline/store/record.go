package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxRecord is far more than any record holds. It keeps a wrong file from filling memory.
const maxRecord = 64 << 20

// ReadRecord fills record from the file at path. Errors name the file.
func ReadRecord(path string, record Record) error {
	file, err := os.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", path, cause.Err)
	}
	defer file.Close()
	text := bufio.NewReader(io.LimitReader(file, maxRecord))
	if start, _ := text.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = text.Discard(len(start)) // just peeked
	}
	err = json.NewDecoder(text).Decode(record)
	switch version := record.manifest().Version; {
	case version > Version:
		return fmt.Errorf("%s was written by a newer imgsep (format %d; this one reads up to %d)", path, version, Version)
	case err != nil:
		return fmt.Errorf("%s is damaged or is not a record of imgsep: %w", path, err)
	case version < 1:
		return fmt.Errorf("%s is not a record of imgsep: it has no version", path)
	}
	return nil
}

// byteOrderMark is what editors on Windows put before UTF-8.
const byteOrderMark = "\uFEFF"
