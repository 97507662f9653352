// Package units reads and writes sizes, ages, times and counts as people do.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const sizePrefixes = "KMGT"

// ParseSize reads a size such as 500M, 1.5GB or 4096. Units are powers of 1024.
func ParseSize(s string) (int64, error) {
	number, scale := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(s), "B"), "I"), 1.0
	for i, prefix := range sizePrefixes {
		if bare, found := strings.CutSuffix(number, string(prefix)); found {
			number, scale = bare, math.Pow(1024, float64(i+1))
			break
		}
	}
	size, ok := scaled(number, scale)
	if !ok {
		return 0, fmt.Errorf("%q is not a size; write one like 500M or 2G", s)
	}
	return size, nil
}

// ParseAge reads a positive duration such as 90m, 1h30m, 30d or 2w.
func ParseAge(s string) (time.Duration, error) {
	for suffix, scale := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if number, found := strings.CutSuffix(s, suffix); found {
			if age, ok := scaled(number, float64(scale)); ok {
				return time.Duration(age), nil
			}
		}
	}
	if age, err := time.ParseDuration(s); err == nil && age > 0 {
		return age, nil
	}
	return 0, fmt.Errorf("%q is not an age; write one like 90m, 12h or 30d", s)
}

func scaled(number string, scale float64) (int64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	value *= scale
	return int64(value), err == nil && value >= 1 && value < math.MaxInt64
}

// ParseTime reads an age before now, a time of day within the last 24 hours,
// or a date with or without a time. Without a zone, it uses that of now.
func ParseTime(s string, now time.Time) (time.Time, error) {
	if age, err := ParseAge(strings.TrimSuffix(s, " ago")); err == nil {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, s); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(),
				clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one like 10m, 14:30, 2026-01-31 or 2026-01-31T14:30:00Z", s)
}

// Size writes a number of bytes with one decimal at most.
func Size(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, prefix := range sizePrefixes {
		if value >= 1024 {
			value, unit = value/1024, string(prefix)+"B"
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + unit
}

// Number writes a count with its thousands apart.
func Number[N int | int64 | uint64](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes a count and a noun whose plural takes an s.
func Count[N int | int64 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}
