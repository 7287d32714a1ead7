module snowgun

go 1.19
