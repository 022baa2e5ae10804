package markdown

import "strings"

// indentation returns the column at which a line's content starts.
func indentation(line string) (column int, content string) {
	for i := range len(line) {
		switch line[i] {
		case ' ':
			column++
		case '\t':
			column += 4 - column%4
		default:
			return column, line[i:]
		}
	}
	return column, ""
}

// dedent removes up to n columns of indentation.
func dedent(line string, n int) string {
	for ; n > 0 && line != ""; line = line[1:] {
		switch line[0] {
		case ' ':
			n--
		case '\t':
			n -= 4
		default:
			return line
		}
	}
	return line
}

// opensContainer reads the mark of a quote or a list item. In the middle of a
// paragraph an item needs some text, and a list must start at 1.
func opensContainer(line string, inParagraph bool) (c container, rest string, ok bool) {
	indent, content := indentation(line)
	if indent >= 4 || content == "" || isRule(content) {
		return c, line, false
	}
	if content[0] == '>' {
		return container{marker: ">"}, strings.TrimPrefix(content[1:], " "), true
	}
	digits := len(content) - len(strings.TrimLeft(content, "0123456789"))
	marks := "-+*"
	if digits > 0 {
		marks = ".)"
	}
	if digits > 9 || digits == len(content) || strings.IndexByte(marks, content[digits]) < 0 {
		return c, line, false
	}
	marker := content[:digits+1]
	space, rest := indentation(content[digits+1:])
	if space == 0 && rest != "" || inParagraph && (rest == "" || digits > 0 && content[:digits] != "1") {
		return c, line, false
	}
	c = container{marker: marker, indent: indent + len(marker) + min(max(space, 1), 4)}
	if digits == 0 {
		c.marker = "•"
	}
	for _, box := range [...][2]string{{"[ ] ", "☐"}, {"[x] ", "☑"}, {"[X] ", "☑"}} {
		if after, ok := strings.CutPrefix(rest, box[0]); ok && digits == 0 {
			c.marker = box[1]
			return c, after, true
		}
	}
	return c, rest, true
}

// startsLeaf reports whether a line ends the paragraph or table before it.
func startsLeaf(line string) bool {
	indent, content := indentation(line)
	level, _ := heading(content)
	marks, _ := opensFence(content)
	return content == "" || marks != "" || indent < 4 && (level > 0 || isRule(content))
}

func heading(content string) (level int, title string) {
	title = strings.TrimLeft(content, "#")
	if level = len(content) - len(title); level > 6 || title != "" && title[0] != ' ' && title[0] != '\t' {
		return 0, ""
	}
	if open := strings.TrimRight(title, "#"); strings.HasSuffix(open, " ") {
		title = open
	}
	return level, strings.TrimSpace(title)
}

// underline returns the level of the heading that a line of = or - makes.
func underline(content string) int {
	switch {
	case len(content) < 2:
	case strings.Trim(content, "=") == "":
		return 1
	case strings.Trim(content, "-") == "":
		return 2
	}
	return 0
}

func opensFence(content string) (marks, info string) {
	if !strings.HasPrefix(content, "```") && !strings.HasPrefix(content, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(content, content[:1])
	if content[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	return content[:len(content)-len(info)], strings.TrimSpace(info)
}

func isRule(content string) bool {
	return len(content) >= 3 && strings.IndexByte("-*_", content[0]) >= 0 &&
		strings.Trim(content, content[:1]+" \t") == "" && strings.Count(content, content[:1]) >= 3
}
