package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// outputFile is where a command writes a result. A regular file is written beside its place, private
// to its owner, and moved there whole, so that a command that fails leaves an earlier file as it was.
type outputFile struct {
	io.Writer
	// file is nil for standard output, and place is empty unless the file is to be moved.
	file  *os.File
	place string
}

func createOutput(path string, stdout io.Writer) (*outputFile, error) {
	if path == "-" || path == "/dev/stdout" {
		return &outputFile{Writer: stdout}, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0) // A pipe or a device is written in place.
		return &outputFile{Writer: file, file: file}, err
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in the folder %s: %w", filepath.Dir(path), failure.Err)
	}
	return &outputFile{Writer: file, file: file, place: path}, err
}

// keep puts the finished file in its place.
func (o *outputFile) keep() error {
	if o.place == "" {
		return nil
	}
	if err := errors.Join(o.file.Sync(), o.file.Close()); err != nil {
		return err
	}
	return os.Rename(o.file.Name(), o.place)
}

// discard removes the file unless it was kept.
func (o *outputFile) discard() {
	if o.file != nil {
		_ = o.file.Close() // keep has reported what matters.
	}
	if o.place != "" {
		_ = os.Remove(o.file.Name())
	}
}
