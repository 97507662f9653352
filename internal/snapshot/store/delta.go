package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// A delta holds a version of a file as its difference from another object, its
// base. It is the new bytes, then a table of pieces, then a trailer.

const (
	// minDelta is the size up to which a file is always stored whole.
	minDelta = 16 << 10
	// maxDepth bounds a chain of deltas, each of which is an open file while it is read.
	maxDepth = 256
)

// A piece is a run of a delta's contents. It ends where the next begins.
type piece struct {
	Start  int64 // in the contents
	Source int64 // in the base, or among the new bytes
	InBase bool
}

type trailer struct {
	Base   Hash
	Size   int64 // of the contents
	Pieces int64
}

var (
	pieceSize   = int64(binary.Size(piece{}))
	trailerSize = int64(binary.Size(trailer{}))
)

func readTrailer(file io.ReaderAt, fileSize int64) (trailer, error) {
	tableEnd := fileSize - trailerSize
	if tableEnd < 0 {
		return trailer{}, ErrDamaged
	}
	var end trailer
	if err := binary.Read(io.NewSectionReader(file, tableEnd, trailerSize), binary.LittleEndian, &end); err != nil {
		return trailer{}, err
	}
	if end.Size < 0 || end.Pieces < 1 || end.Pieces > tableEnd/pieceSize {
		return trailer{}, ErrDamaged
	}
	return end, nil
}

func readPieces(file io.ReaderAt, fileSize int64, end trailer) ([]piece, error) {
	pieces := make([]piece, end.Pieces)
	length := end.Pieces * pieceSize
	table := io.NewSectionReader(file, fileSize-trailerSize-length, length)
	if err := binary.Read(table, binary.LittleEndian, pieces); err != nil {
		return nil, err
	}
	previous := int64(-1)
	for _, p := range pieces {
		if p.Start <= previous || p.Start >= end.Size || p.Source < 0 {
			return nil, ErrDamaged
		}
		previous = p.Start
	}
	if pieces[0].Start != 0 {
		return nil, ErrDamaged
	}
	return pieces, nil
}

// readDelta is ReadAt for an object that has a base.
func (o *object) readDelta(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset < 0 || offset >= o.size {
			return n, io.EOF
		}
		at, end := o.pieceAt(offset)
		var source io.ReaderAt = o.file
		if at.InBase {
			source = o.base
		}
		length := int(min(int64(len(p)-n), end-offset))
		_, err := source.ReadAt(p[n:n+length], at.Source+offset-at.Start)
		if errors.Is(err, io.EOF) {
			return n, ErrDamaged
		} else if err != nil {
			return n, err
		}
		n += length
		offset += int64(length)
	}
	return n, nil
}

// pieceAt returns the piece that holds offset, and where it ends.
func (o *object) pieceAt(offset int64) (at piece, end int64) {
	next, _ := slices.BinarySearchFunc(o.pieces, offset+1, func(p piece, start int64) int {
		return cmp.Compare(p.Start, start)
	})
	if next == len(o.pieces) {
		return o.pieces[next-1], o.size
	}
	return o.pieces[next-1], o.pieces[next].Start
}

// deltaWriter writes a delta, run by run.
type deltaWriter struct {
	out      io.Writer
	pieces   []piece
	size     int64 // of the contents so far
	newBytes int64
}

func (w *deltaWriter) addFromBase(source, length int64) {
	w.add(piece{Start: w.size, Source: source, InBase: true}, length)
}

func (w *deltaWriter) addNew(data []byte) error {
	w.add(piece{Start: w.size, Source: w.newBytes}, int64(len(data)))
	w.newBytes += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

func (w *deltaWriter) add(next piece, length int64) {
	w.size += length
	continued := len(w.pieces) > 0 && w.pieces[len(w.pieces)-1].runsInto(next)
	if length > 0 && !continued {
		w.pieces = append(w.pieces, next)
	}
}

func (p piece) runsInto(next piece) bool {
	return p.InBase == next.InBase && next.Source-p.Source == next.Start-p.Start
}

func (w *deltaWriter) finish(base Hash) error {
	if err := binary.Write(w.out, binary.LittleEndian, w.pieces); err != nil {
		return err
	}
	return binary.Write(w.out, binary.LittleEndian, trailer{Base: base, Size: w.size, Pieces: int64(len(w.pieces))})
}
