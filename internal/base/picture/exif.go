package picture

import (
	"bytes"
	"encoding/binary"
)

// findExif returns the TIFF structure that holds a camera's notes, such as the
// orientation and the place, or nil.
func findExif(data []byte, format string) []byte {
	switch format {
	case "tiff":
		return data
	case "jpeg": // segments: 0xff, a marker, a length that counts itself
		const app1, startOfScan = 0xe1, 0xda
		for i := 2; i+4 <= len(data) && data[i] == 0xff && data[i+1] != startOfScan; {
			if exif, ok := bytes.CutPrefix(data[i+4:], []byte("Exif\x00\x00")); ok && data[i+1] == app1 {
				return exif
			}
			i += 2 + int(binary.BigEndian.Uint16(data[i+2:]))
		}
	case "png":
		for c := range chunks(data) {
			if c.name() == "eXIf" {
				return c.content()
			}
		}
	case "webp": // chunks: a name, a length, the content, padded to an even size
		for i := 12; i+8 <= len(data); i += 8 + (int(binary.LittleEndian.Uint32(data[i+4:]))+1)&^1 {
			if string(data[i:i+4]) == "EXIF" {
				return bytes.TrimPrefix(data[i+8:], []byte("Exif\x00\x00"))
			}
		}
	}
	return nil
}

// orientation reads how the camera was held from the first directory of exif.
func orientation(exif []byte) turn {
	const tag, entrySize = 0x0112, 12
	if len(exif) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int(order.Uint32(exif[4:])) + 2
	if start > len(exif) {
		return upright
	}
	end := min(start+entrySize*int(order.Uint16(exif[start-2:])), len(exif))
	for i := start; i+entrySize <= end; i += entrySize {
		if value := int(order.Uint16(exif[i+8:])); order.Uint16(exif[i:]) == tag && value >= 1 && value <= len(turns) {
			return turns[value-1]
		}
	}
	return upright
}
