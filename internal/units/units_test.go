package units

import (
	"testing"
	"time"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"4096": 4096, "64k": 64 << 10, "500M": 500 << 20, "1.5GB": 3 << 29, "2 GiB": 2 << 30,
		"": 0, "0": 0, "-1M": 0, "M": 0, "NaN": 0, "1e30": 0, "5X": 0,
	} {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseSize(%q) = %d, %v", text, got, err)
		}
	}
}

func TestParseTime(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"1h30m": "03-10 10:30", "2d ago": "03-08 12:00", "1w": "03-03 12:00", "9:15": "03-10 09:15", "23:00:00": "03-09 23:00",
		"2026-01-31": "01-31 00:00", "2026-01-31 14:30": "01-31 14:30", "2026-01-31T14:30:00.5Z": "01-31 15:30",
		"01/02/2026": "", "10": "", "-5m": "", "d": "",
	} {
		got, err := ParseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.In(zone).Format("01-02 15:04") != want {
			t.Errorf("ParseTime(%q) = %v, %v", text, got, err)
		}
	}
}

func TestWriting(t *testing.T) {
	for got, want := range map[string]string{
		Size(900): "900 B", Size(1536): "1.5 KB", Size(256 << 20): "256 MB",
		Count(1, "log"): "1 log", Count(0, "log"): "0 logs", Count(123456, "log"): "123,456 logs", Number(1000): "1,000",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
